#!/usr/bin/env bash
# Check a study, then submit an array job for its scans, if it has any, and the group job that follows it.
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

# The participant level refuses ready maps and feature tables, which need no array. Whatever else it refuses,
# the next dry run refuses too, and says why.
code=0 ids=
armsclf run "$input" "$out" participant --dry-run "$@" >/dev/null 2>&1 || code=$?
if ((code == 0)) && [[ -n ${ONLY:-} ]]; then
    ids=$(xargs printf '%s\n' <<<"$ONLY")
elif ((code == 0)); then
    # Undo the table's quoting, and the apostrophe that keeps a spreadsheet from running a cell.
    ids=$(awk -F '\t' '
        NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
        $column["image"] != "n/a" {
            id = $column["participant_id"]
            if (id ~ /^".*"$/) { id = substr(id, 2, length(id) - 2); gsub(/""/, "\"", id) }
            if (id ~ /^\047+[=+@-]/) id = substr(id, 2)
            print id
        }' "$out/cohort.tsv")
fi

# Problems with settings and tables show here, not after a night in the queue.
armsclf run "$input" "$out" --dry-run "$@"
if ((code != 0 && code != 2)); then
    echo "The scans could not be listed (exit code $code). Try again." >&2
    exit "$code"
fi

mkdir -p "$out/logs"
logs="${out//%/%%}/logs"
after=()
if [[ -n $ids ]]; then
    # A list of its own for each submission, so that a later one cannot change a queued job's people.
    list=$(mktemp "$out/logs/participants-XXXXXX")
    printf '%s\n' "$ids" >"$list"
    tasks=$((($(wc -l <"$list") + per_task - 1) / per_task))
    array=$(sbatch --parsable --array="0-$((tasks - 1))" --output="$logs/participant-%A_%a.log" \
        "$here/participant.sbatch" "$list" "$per_task" "$input" "$out" "$@")
    # afterany: the group job runs after failed tasks too, and names the scans that they left.
    after=(--dependency="afterany:${array%%;*}")
fi
sbatch ${after[@]+"${after[@]}"} --output="$logs/group-%j.log" "$here/group.sbatch" "$input" "$out" "$@"
