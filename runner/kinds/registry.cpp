#include "kinds/registry.hpp"

#include <array>

#include "kinds/catch2.hpp"
#include "kinds/gtest.hpp"

namespace sr {

Kinds all_kinds() {
  static const Catch2 catch2;
  static const GoogleTest google_test;
  static const auto kinds = std::to_array<const Kind*>({&catch2, &google_test});
  return kinds;
}

}  // namespace sr
