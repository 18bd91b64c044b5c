title: A case with no symptom
run: echo "fine é"
expect: {stdout: {contains: fine}}
