#include "discovery/non_samples.hpp"

#include "discovery/compiled_source.hpp"
#include "machine/elf.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/regex.hpp"
#include "util/text_file.hpp"

namespace sr {

bool is_backup(std::string_view path) {
  static const Regex kName(R"(~\z|\A#.*#\z|\.(bak|orig|rej|old|save|swp)\z)");
  return kName.search(file_name(path));
}

bool is_private_module(std::string_view path) {
  const std::string_view name = file_name(path);
  return extension(name) == ".py" && (name.starts_with('_') || name == "conftest.py" || name == "setup.py");
}

std::string_view describe_unsafe_script(std::string_view path, std::string_view head) {
  // A verb alone, or with what a project maintains. build_graph.py and clean_data.py may well be examples.
  static const std::string verb = "(build|clean|cleanup|install|uninstall|configure|deploy)";
  static const std::string object =
      "(all|up|docs?|deps|dependencies|requirements|wheels?|packages?|release|examples|samples|tests|docker|env)";
  static const Regex kAnyScript(R"((?i)\A()" + verb + "([-_]" + object + ")?|(make|gen|generate|publish)[-_]?docs?|" +
                                object + "[-_]" + verb + R"()\z)");
  static const Regex kShellScript(
      R"((?i)\A((build|install|uninstall|configure|deploy|compile)([-_].*)?|autogen|bootstrap)\z)");
  static const Regex kBatchDirective(R"(^#(SBATCH|PBS|BSUB|COBALT|MSUB|FLUX:|flux:|\$)[ \t]+-)");

  const bool is_python = extension(path) == ".py";
  if (kAnyScript.search(stem(path)) || (!is_python && kShellScript.search(stem(path)))) return "maintenance script";
  return !is_python && kBatchDirective.search(head) ? "batch script" : "";
}

bool looks_like_program(const std::string& path) {
  const std::string head = read_file(path, 8).value_or("");
  return extension(path) == ".py" || extension(path) == ".ipynb" || is_compiled_source(path) ||
         starts_like_script(head) || starts_like_elf(head);
}

bool starts_like_script(std::string_view head) {
  return without_bom(head).starts_with("#!");
}

}  // namespace sr
