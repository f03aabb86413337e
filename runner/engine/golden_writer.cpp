#include "engine/golden_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "verdict/golden.hpp"

namespace sr {

Verdict GoldenWriter::update(const Plan& plan, const Strings& output, Verdict verdict) try {
  const std::string path = golden_path(plan);
  make_folders(std::string(parent_folder(path)));
  const std::string file = join_path(real_path(std::string(parent_folder(path))), file_name(path));
  const auto [owner, is_first] = owners_.try_emplace(real_path(file), plan.id);
  if (verdict.cause == Cause::None) return verdict;
  if (!is_first) {
    verdict.reason =
        owner->second == plan.id
            ? "stdout differs from one attempt to the next, so " + shown_path(path) + " cannot hold it"
            : fmt::format("{} holds the output of {}, which differs; put {{ranks}}, {{run}} or {{stem}} in its name",
                          shown_path(path), owner->second);
    return verdict;
  }
  replace_file_in_pieces(owner->first,
                         [&](const TextSink& write) { std::ranges::for_each(golden_pieces(output), write); });
  return {Cause::None, "wrote " + shown_path(path)};
} catch (const Error& error) {
  return {Cause::Output, error.what()};
}

}  // namespace sr
