// The machine behind the stand-in libraries, as the environment describes it:
//   STAND_IN_GPUS     one MAJOR.MINOR:GIB[:mig|:prohibited|:exclusive|:mps] for each device, with commas between
//   STAND_IN_NAME     the first 8 hex digits of every UUID; the last two are the device's number
//   STAND_IN_LEDGER   a file with a line for each allocation: device, process and bytes
#pragma once

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

struct Device {
  int number = 0;
  int major = 0;
  int minor = 0;
  size_t gibibytes = 0;
  bool is_mig = false;
  bool is_prohibited = false;
  bool is_exclusive = false;
  bool has_mps = false;
};

inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline std::vector<std::string> items(const std::string& list) {
  std::vector<std::string> found;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) found.push_back(item);
  return found;
}

inline std::string uuid_of(const Device& device) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%s-%s-0000-0000-0000-0000000000%02x", device.is_mig ? "MIG" : "GPU",
                variable("STAND_IN_NAME").c_str(), device.number);
  return text.data();
}

inline std::vector<Device> all_devices() {
  std::vector<Device> all;
  for (const std::string& item : items(variable("STAND_IN_GPUS"))) {
    Device device{.number = static_cast<int>(all.size())};
    char separator = 0;
    std::istringstream(item) >> device.major >> separator >> device.minor >> separator >> device.gibibytes;
    device.is_mig = item.ends_with(":mig");
    device.is_prohibited = item.ends_with(":prohibited");
    device.has_mps = item.ends_with(":mps");
    device.is_exclusive = device.has_mps || item.ends_with(":exclusive");
    all.push_back(device);
  }
  return all;
}

/// Bytes by process. One that has ended holds nothing.
inline std::map<pid_t, size_t> allocations(const Device& device) {
  std::map<pid_t, size_t> held;
  std::ifstream ledger(variable("STAND_IN_LEDGER"));
  int number = 0;
  pid_t pid = 0;
  for (size_t bytes = 0; ledger >> number >> pid >> bytes;) {
    if (number == device.number && ::getpgid(pid) >= 0) held[pid] += bytes;
  }
  return held;
}

inline size_t free_memory(const Device& device) {
  size_t bytes = device.gibibytes << 30U;
  for (const auto& allocation : allocations(device)) bytes -= allocation.second;
  return bytes;
}

}  // namespace stand_in
