// For bootstrap/temp_folder.py. Like native.cpp, it uses nothing of the C++ runtime library.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstring>

#include "native.hpp"

namespace {

std::array<char, NAME_MAX + 1> wanted{};
size_t wanted_size = 0;
std::array<char*, 16384> places{};
size_t place_count = 0;

void search(char* from, char* to) {
  while (auto* const found = static_cast<char*>(::memmem(from, to - from, wanted.data(), wanted_size))) {
    if (found != wanted.data() && place_count < places.size()) places[place_count++] = found;
    from = found + wanted_size;
  }
}

/// Libraries reserve far more than they use, and reading an unused page would cost a fault.
void search_resident(char* from, char* to) {
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  std::array<unsigned char, 4096> resident{};
  char* start = from;
  while (from < to) {
    const size_t pages = std::min(resident.size(), static_cast<size_t>(to - from) / page);
    if (::mincore(from, pages * page, resident.data()) != 0) return;
    for (size_t i = 0; i < pages; ++i, from += page) {
      if ((resident[i] & 1U) != 0) continue;
      search(start, from);
      start = from + page;
    }
  }
  search(start, to);
}

bool is_mapped(char* place) {
  const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  const uintptr_t offset = reinterpret_cast<uintptr_t>(place) % page;
  std::array<unsigned char, 2> resident{};
  return ::mincore(place - offset, offset + wanted_size, resident.data()) == 0;
}

}  // namespace

extern "C" {

void sr_find_text(const char* text) {
  std::snprintf(wanted.data(), wanted.size(), "%s", text);
  wanted_size = std::strlen(wanted.data());
  place_count = 0;
  FILE* const maps = wanted_size > 0 ? std::fopen("/proc/self/maps", "re") : nullptr;
  if (maps == nullptr) return;
  void* from = nullptr;
  void* to = nullptr;
  std::array<char, 5> access{};
  while (std::fscanf(maps, "%p-%p %4s%*[^\n]", &from, &to, access.data()) == 3) {
    if (std::strcmp(access.data(), "rw-p") == 0) search_resident(static_cast<char*>(from), static_cast<char*>(to));
  }
  std::fclose(maps);
}

void sr_replace_text(const char* text) {
  for (size_t i = 0; i < place_count; ++i) {
    if (is_mapped(places[i]) && std::memcmp(places[i], wanted.data(), wanted_size) == 0)
      std::copy_n(text, wanted_size, places[i]);
  }
}
}
