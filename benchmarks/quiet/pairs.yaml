# The builds behind `make quiet`. They were fixed before any was run: see docs/explanation/recall.md.
#
# Each pair is a release and the one that was published before it, from 2.1.181 to 2.1.240. Model-labelled: these are all
# the releases that the changelog lists with no entry on delegation, permissions, hooks or the end of a headless run.
# Two doubtful ones are left out: 2.1.215 (which skills the model may start) and 2.1.227 (Bash under the GitHub Action).
pairs:
  - [2.1.183, 2.1.185]
  - [2.1.187, 2.1.190]
  - [2.1.196, 2.1.197]
  - [2.1.200, 2.1.201]
  - [2.1.208, 2.1.209]
  - [2.1.219, 2.1.220]
  - [2.1.225, 2.1.226]
  - [2.1.229, 2.1.231]
  - [2.1.236, 2.1.237]
  - [2.1.239, 2.1.240]

# Each of these is run twice, and the two recordings must not differ.
twice: [2.1.240, 2.1.302, 2.1.358]
