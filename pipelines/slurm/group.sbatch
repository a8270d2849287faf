#!/usr/bin/env bash
#SBATCH --job-name=armsclf-group
#SBATCH --cpus-per-task=8
#SBATCH --mem=12G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#
# The analyses. If any scan never finished, this job stops with exit code 2 and prints the IDs to resubmit.
# If it runs out of time, submit it again: it goes on from the permutations that it finished.
#
#   sbatch group.sbatch INPUT OUT [options of armsclf run]
set -euo pipefail

input=$1 out=$2
shift 2
exec armsclf run "$input" "$out" group "$@"
