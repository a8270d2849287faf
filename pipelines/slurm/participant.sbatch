#!/usr/bin/env bash
#SBATCH --job-name=armsclf-scans
#SBATCH --cpus-per-task=2
#SBATCH --mem=7G
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#
# One task of the array: task k takes the k-th run of PER_TASK lines of LIST, a file of IDs.
#
#   sbatch --array=0-N participant.sbatch LIST PER_TASK INPUT OUT [options of armsclf run]
set -euo pipefail

list=$1 per_task=$2 input=$3 out=$4
shift 4

first=$((SLURM_ARRAY_TASK_ID * per_task + 1))
labels=()
while IFS= read -r id || [[ -n $id ]]; do
    labels+=("--participant-label=$id")
done < <(sed -n "$first,$((first + per_task - 1))p" "$list")

# Without a label armsclf would take everyone.
if ((${#labels[@]} == 0)); then
    echo "$list has no IDs from line $first on."
    exit 0
fi
exec armsclf run "$input" "$out" participant "$@" "${labels[@]}"
