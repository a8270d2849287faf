#!/usr/bin/env bash
# Check a study, then submit an array job for its scans and the group job that follows it.
#
#   submit.sh INPUT OUT [options of armsclf run]
#
#   SCANS_PER_TASK=50     scans in each task of the array
#   ONLY="sub-03 sub-17"  process just these scans; the group job still analyses everyone
#
# Activate the environment that holds armsclf first: the jobs inherit it. sbatch takes the partition and the
# account from SBATCH_PARTITION and SBATCH_ACCOUNT.
set -euo pipefail

if (($# < 2)); then
    echo "usage: $0 INPUT OUT [options of armsclf run]" >&2
    exit 2
fi
here=$(dirname "$0") input=$1 out=$2 per_task=${SCANS_PER_TASK:-50}
shift 2

# Problems with settings and tables show here, not after a night in the queue.
armsclf run "$input" "$out" --dry-run "$@"

# A list of its own for each submission, so that a later one cannot change a queued job's people.
mkdir -p "$out/logs"
list=$(mktemp "$out/logs/participants-XXXXXX")
if [[ -n ${ONLY:-} ]]; then
    xargs printf '%s\n' <<<"$ONLY" >"$list"
else
    # Undo the table's quoting, and the apostrophe that keeps a spreadsheet from running a cell.
    awk -F '\t' '
        NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
        $column["image"] != "n/a" {
            id = $column["participant_id"]
            if (id ~ /^".*"$/) { id = substr(id, 2, length(id) - 2); gsub(/""/, "\"", id) }
            if (id ~ /^\047+[=+@-]/) id = substr(id, 2)
            print id
        }' "$out/cohort.tsv" >"$list"
fi

logs="${out//%/%%}/logs"
after=()
tasks=$((($(wc -l <"$list") + per_task - 1) / per_task))
if ((tasks > 0)); then
    array=$(sbatch --parsable --array="0-$((tasks - 1))" --output="$logs/participant-%A_%a.log" \
        "$here/participant.sbatch" "$list" "$per_task" "$input" "$out" "$@")
    # afterany: the group job runs after failed tasks too, and names the scans that they left.
    after=(--dependency="afterany:${array%%;*}")
fi
sbatch ${after[@]+"${after[@]}"} --output="$logs/group-%j.log" "$here/group.sbatch" "$input" "$out" "$@"
