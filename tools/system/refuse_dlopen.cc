// The linker sends our programs' calls of dlopen here. libdw would load libdebuginfod, which asks
// servers for the files that it cannot find. In a static program, that also brings in the
// machine's own libc, which need not be the version that the program has inside.

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::used]] void* __wrap_dlopen(const char* /*file*/, int /*flags*/) {
  return nullptr;
}
