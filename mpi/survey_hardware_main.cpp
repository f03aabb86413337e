// usage: survey-hardware LIBHWLOC FILE
//
// Writes the machine's topology as that very library finds it, for HWLOC_XMLFILE. FILE appears only when it is whole.
#include <dlfcn.h>

#include <cstdio>
#include <string>

namespace {

// As in hwloc 2's hwloc.h.
constexpr unsigned long kIncludeDisallowed = 1;
constexpr int kKeepImportant = 3;

void* hwloc = nullptr;

template <class... Args>
int call(const char* name, Args... args) {
  auto* const function = reinterpret_cast<int (*)(Args...)>(::dlsym(hwloc, name));
  return function != nullptr ? function(args...) : -1;
}

}  // namespace

int main(int argc, char** argv) {
  hwloc = argc == 3 ? ::dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : nullptr;
  if (hwloc == nullptr || call("hwloc_get_api_version") >> 16 != 2) return 1;
  const std::string draft = std::string(argv[2]) + ".draft";
  void* topology = nullptr;
  const bool is_written = call("hwloc_topology_init", &topology) == 0 &&
                          call("hwloc_topology_set_flags", topology, kIncludeDisallowed) == 0 &&
                          call("hwloc_topology_set_io_types_filter", topology, kKeepImportant) == 0 &&
                          call("hwloc_topology_load", topology) == 0 &&
                          call("hwloc_topology_export_xml", topology, draft.c_str(), 0UL) == 0;
  return is_written && std::rename(draft.c_str(), argv[2]) == 0 ? 0 : 1;
}
