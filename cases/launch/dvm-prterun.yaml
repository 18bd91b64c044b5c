# prun submits the same job without harm. No release has a fix.
title: prterun crashes when pointed at a running DVM
issue: https://github.com/openpmix/prrte/issues/2364
affected: ">=5.0.10"
requires:
  release: ">=5.0"

timeout: 20

run: |
  prte --daemonize --report-uri dvm.uri || exit
  until [ -s dvm.uri ]; do sleep 0.1; done
  prterun --map-by ppr:1:node --dvm file:dvm.uri uname

symptom:
  exit: 139
expect:
  stdout: {lines: [Linux]}
