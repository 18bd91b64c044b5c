# Each line had its element, and nothing enclosed them (PRRTE fix 8605625fc4).
title: --output xml is not well-formed
issue: https://github.com/openpmix/prrte/pull/2082
affected: ">=5.0.0,<5.0.7"
requires:
  release: ">=5.0"

files:
  parse.py: |
    from pathlib import Path
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(Path("output.xml").read_text().replace("\0", ""))
        print("ranks:", *sorted(element.get("rank") for element in root))
    except ElementTree.ParseError as error:
        print(error)

run: mpirun --output xml -n 2 sh -c 'echo hello; sleep 0.2' > output.xml && python parse.py

symptom:
  stdout: {contains: "junk after document element"}
expect:
  stdout: {lines: ["ranks: 0 1"]}
