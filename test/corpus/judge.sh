#!/usr/bin/env bash
# Prints what the leak rule says of each program that record.sh ran. Fails if it is wrong of any.
# Usage: test/corpus/judge.sh TRACERQ DIRECTORY
set -euo pipefail
tracerq=$1 directory=$2

started=$(awk '{ printf "%s(\047%s\047, \047%s\047, %d)", (NR > 1 ? ", " : ""), $1, $2, $3 }' \
  "$directory/started.txt")
verdicts=$("$tracerq" query "$directory/trace.pftrace" "
  with recursive
  started(truth, name, pid) as (values $started),
  member(truth, name, upid) as (
    select truth, started.name, upid from started join process using (pid)
    union
    select truth, member.name, child.upid
    from member join process child on child.parent_upid = member.upid),
  judged as (
    select truth, name, max(max(peak_size, peak_anon)) as peak, max(pattern = 'leak') as is_called_a_leak,
      group_concat(distinct pattern) as patterns
    from member join process_memory using (upid)
    group by name)
  select name, started.truth, peak >> 20 as peak_mib, patterns,
    case
      -- One that failed to start would pass as innocent.
      when coalesce(peak, 0) < 4 << 20 then 'WRONG: it did not run'
      when is_called_a_leak = (started.truth = 'leaking') then 'right'
      else 'WRONG'
    end as verdict
  from started left join judged using (name)")
echo "$verdicts"

# Compilers and the rest fill caches and page tables, and none of that is a loss. One program
# does leak shared memory, and one does fill a memfd.
losses=$("$tracerq" report --format json "$directory/trace.pftrace" |
  jq -r '.findings[] | select(.kind == "memory_growth") | .text | select(test("segments.py|mapped_file.py") | not)')
[[ -z $losses ]] || echo "WRONG: $losses"
[[ $verdicts == *right* && $verdicts != *WRONG* && -z $losses ]]
