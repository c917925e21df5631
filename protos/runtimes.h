// Runtimes that keep a heap of their own, and use its pages again and again. The code that first
// touches such a page is seldom the code that keeps it, and their objects do not come from malloc.

#ifndef TRACERD_PROTOS_RUNTIMES_H_
#define TRACERD_PROTOS_RUNTIMES_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace tracerd {

struct Runtime {
  std::string_view name;
  // Of the pages that it has touched. It begins with kHeapPages.
  std::string_view heap_name;
  // Patterns for the names of its programs and libraries, between spaces.
  std::string_view files;
  // How to find a leak with its own tools. "{pid}" is the process's ID.
  std::string_view advice;
};

// Its programs have no common name, and are known by a section of theirs.
inline constexpr Runtime kGoRuntime = {
    "Go", "pages.heap.go", "",
    "have it serve net/http/pprof, and run `go tool pprof -top http://HOST:PORT/debug/pprof/heap`"};

inline constexpr Runtime kRuntimes[] = {
    kGoRuntime,
    {"Python", "pages.heap.python",
     "python python[23] python[23].[0-9]* libpython* _json.cpython-* _pickle.cpython-* "
     "_struct.cpython-*",
     "run it with `python3 -X tracemalloc -c \"import os, runpy, signal, sys, tracemalloc as t; "
     "sys.path[0] = os.path.dirname(os.path.abspath(script := 'SCRIPT')); "
     "signal.signal(signal.SIGUSR1, lambda *_: print(*t.take_snapshot().statistics('lineno')[:3], "
     "flush=True)); runpy.run_path(script, run_name='__main__')\"`, and send it SIGUSR1"},
    {"Java", "pages.heap.java", "java libjvm.so",
     "run `jcmd {pid} GC.class_histogram | head` twice, and see which class has grown"},
    {"Node", "pages.heap.node", "node nodejs libnode.so*",
     "run it with `node --heapsnapshot-signal=SIGUSR2 SCRIPT`, send it that signal, and open the "
     "new .heapsnapshot file in Chrome's DevTools"},
    {"Ruby", "pages.heap.ruby", "ruby ruby[0-9]* libruby*", "use a heap profiler for Ruby"},
    {"PHP", "pages.heap.php", "php php[0-9]* php-fpm* libphp*", "use a heap profiler for PHP"},
    {".NET", "pages.heap.dotnet", "dotnet libcoreclr.so", "use a heap profiler for .NET"},
    {"Erlang", "pages.heap.erlang", "beam.smp", "use a heap profiler for Erlang"}};

// These two give null if there is none. `path` is that of a program or a library.
const Runtime* FindRuntimeOfFile(std::string_view path);
const Runtime* FindRuntimeOfHeap(std::string_view heap_name);

// "To find what it keeps, run ...".
std::string AdviseOn(const Runtime& runtime, int64_t pid);

}  // namespace tracerd

#endif  // TRACERD_PROTOS_RUNTIMES_H_
