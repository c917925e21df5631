// The memory report's findings, in the order of their sections. Each line names the function that a
// *_finding.cc file defines. memory_report.cc reads the list twice: to declare them and to call them.

FINDING(TotalFinding)
FINDING(KillsFinding)
FINDING(CodeFinding)
FINDING(SamplesFinding)
FINDING(LedgerFinding)
FINDING(HoldersFinding)
FINDING(CgroupsFinding)
FINDING(PeaksFinding)
FINDING(AppsFinding)
FINDING(GrowthFinding)
FINDING(ProgramsFinding)
FINDING(BuffersFinding)
FINDING(SignalsFinding)
FINDING(AllocationsFinding)
FINDING(ReclaimFinding)
FINDING(SystemFinding)
