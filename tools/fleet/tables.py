"""The tables that the job can write: their columns, and the SQL that tracerq runs for each."""

from __future__ import annotations

from dataclasses import dataclass

COMMON_COLUMNS = ("trace string", "host string", "started timestamp")
# The table of a user's own query.
OWN_TABLE = "query"


@dataclass(frozen=True)
class Table:
    name: str
    # Each is "NAME TYPE", in Spark's words. COMMON_COLUMNS come before them.
    columns: tuple[str, ...]
    sql: str = ""

    @property
    def column_names(self) -> list[str]:
        return [column.split()[0] for column in self.columns]

    @property
    def schema(self) -> str:
        return ", ".join(COMMON_COLUMNS + self.columns)


# From the report, and not from a query. `facts` is JSON, whose keys depend on the kind.
FINDINGS = Table(
    "findings", ("kind string", "gravity string", "program string", "text string", "facts string"))

LEDGER = Table(
    "ledger", ("time timestamp", "category string", "size long"),
    """
    -- The last poll of each minute.
    select wall_time(ts) as time, category, size from memory_ledger
    where ts in (select max(ts) from memory_ledger group by ts / 60000000000)
    """)

OWNERS = Table(
    "owners",
    ("time timestamp", "category string", "name string", "kind string", "allocator string",
     "program string", "pid long", "cgroup string", "size long", "growth long", "error long"),
    """
    select wall_time(ts) as time, category, owner.name, kind, allocator, program, pid,
      path as cgroup, size, growth, error
    from memory_owner owner
      left join process using (upid)
      left join cgroup on cgroup.id = owner.cgroup_id
    where ts = trace_end()
    """)

KILLS = Table(
    "kills",
    ("time timestamp", "program string", "pid long", "killer string", "scope string",
     "cgroup string", "limit_size long", "anon_size long", "file_size long", "shmem_size long"),
    """
    select wall_time(ts) as time, program, pid, killer, scope, path as cgroup,
      limit_size, anon_size, file_size, shmem_size
    from kill
      left join process using (upid)
      left join cgroup on cgroup.id = kill.cgroup_id
    """)

PROCESSES = Table(
    "processes",
    ("program string", "display_name string", "pid long", "cgroup string", "dur long",
     "start_size long", "end_size long", "peak_size long", "peak_rss long", "pattern string",
     "leak_rate long", "fate string"),
    """
    select program, display_name, pid, path as cgroup, memory.end_ts - memory.start_ts as dur,
      start_size, end_size, peak_size, peak_rss, pattern, leak_rate, fate
    from process_memory memory
      join process using (upid)
      left join cgroup on cgroup.id = process.cgroup_id
    """)

BUILT_IN = {table.name: table for table in (FINDINGS, LEDGER, OWNERS, KILLS, PROCESSES)}
