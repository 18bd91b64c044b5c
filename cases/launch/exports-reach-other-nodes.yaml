title: Only exported variables reach a rank on another node
cluster: {nodes: 2}
files:
  show.sh: |
    #!/bin/sh
    echo "rank $OMPI_COMM_WORLD_RANK of $OMPI_COMM_WORLD_SIZE: ${SHARED:-unset} ${PRIVATE:-unset}"
    sleep 0.2  # mpirun 5.0 can miss the exit of a rank that ends at once
run: SHARED=yes PRIVATE=yes mpirun --host n1,n2 -x SHARED ./show.sh
expect:
  stdout: {lines: ["rank 0 of 2: yes yes", "rank 1 of 2: yes unset"]}
