# A copy did not carry the "referenced" mark, so the next copy took its keys for hidden ones (fix b554a65a3c).
title: A copy of a copied info object is empty
issue: https://github.com/open-mpi/ompi/issues/12742
affected: ">=5.0.4rc1,<5.0.6rc1"
defect: info-dup-twice

files:
  prog.py: |
    from mpi4py import MPI

    first = MPI.Info.Create()
    first.Set("colour", "green")
    second = first.Dup()
    third = second.Dup()
    print("keys:", first.Get_nkeys(), second.Get_nkeys(), third.Get_nkeys())

run: mpirun -n 1 --bind-to none python prog.py

symptom:
  stdout: {lines: ["keys: 1 1 0"]}
expect:
  stdout: {lines: ["keys: 1 1 1"]}
