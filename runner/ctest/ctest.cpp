#include "ctest/ctest.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "config/launch_command.hpp"
#include "config/placeholders.hpp"
#include "ctest/properties.hpp"
#include "ctest/test_files.hpp"
#include "discovery/cmake_targets.hpp"
#include "discovery/non_samples.hpp"
#include "keeper/keeper.hpp"
#include "machine/deadline.hpp"
#include "machine/machine.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

constexpr size_t kLargestList = size_t{1} << 30U;

std::vector<Value> list_tests(const std::string& folder, const std::string& ctest, const std::string& config,
                              const Environment& environment) {
  Command command{{ctest, "--show-only=json-v1"}, folder, environment};
  if (!config.empty()) append(command.argv, Strings{"-C", config});
  const Captured reply = capture(command, 10 * probe_deadline(), kLargestList);
  // The scripts that CTest reads may print before it does.
  const size_t start = reply.out.starts_with('{') ? 0 : reply.out.rfind("\n{\n");
  if (!reply.ok() || start == std::string::npos)
    throw UsageError("--ctest: ctest cannot list the tests of " + shown_path(folder) + ": " + reply.failure());
  if (contains(reply.out, "\\u")) require_utf8_test_files(folder);  // as it writes all that is not ASCII
  Value list = parse_json(reply.out.substr(start), "ctest's list of " + shown_path(folder));
  const auto tests = std::ranges::find(list.items, "tests", &Value::key);
  return tests != list.items.end() ? std::move(tests->items) : std::vector<Value>();
}

/// In a multi-config tree, those of the configuration of which most is built.
std::vector<Value> find_tests(const std::string& folder, const std::string& wanted, const Environment& environment,
                              Strings& warnings) {
  std::string top = folder;
  while (top != "/" && !is_file(join_path(top, "CMakeCache.txt"))) top = parent_folder(top);
  std::string ctest = cmake_cache_value(top, "CMAKE_CTEST_COMMAND");
  if (!is_executable(ctest)) ctest = find_program("ctest", environment).value_or("");
  if (ctest.empty()) throw MachineError("--ctest needs ctest, which is not on PATH; install CMake");

  Strings configs = cmake_configurations(top, wanted);
  if (configs.empty()) configs = {wanted};
  std::vector<Value> best;
  std::ptrdiff_t most = -1;
  Strings equals;
  for (const std::string& config : configs) {
    std::vector<Value> tests = list_tests(folder, ctest, config, environment);
    const auto is_built = [&](const Value& test) {
      const Value* command = test.find("command");
      return command != nullptr && std::ranges::none_of(command->items, [&](const Value& word) {
               return contains(word.text, "/" + config + "/") && !exists(word.text);
             });
    };
    const std::ptrdiff_t built = std::ranges::count_if(tests, is_built);
    if (built == most) equals.push_back(config);
    if (built <= most) continue;
    most = built;
    best = std::move(tests);
    equals = {config};
  }
  if (equals.size() > 1)
    warnings.push_back(shown_path(folder) + " has several configurations, and " + equals.front() +
                       " is used; --build-config chooses");
  return best;
}

Seconds default_timeout(const std::string& folder) {
  static const Regex kLine(R"(^TimeOut: *([1-9]\d{0,8})\b)");
  return Seconds(std::stoi(kLine.groups(read_file(join_path(folder, "DartConfiguration.tcl")).value_or(""))
                               .value_or(Strings{"1500"})
                               .front()));
}

class TestReader {
 public:
  TestReader(const std::string& folder, ScopePtr scope, Machine& machine, Kinds kinds)
      : folder_(folder),
        scope_(std::move(scope)),
        environment_(machine.environment()),
        timeout_(default_timeout(folder)),
        reader_(machine, kinds) {}

  Sample read(const Value& listed, std::map<std::string, Strings>& warnings) {
    static const std::vector<Value> kNone;
    auto test = std::make_unique<DeclaredTest>(
        DeclaredTest{folder_, listed.find("name") != nullptr ? listed.find("name")->text : ""});
    if (const int seen = ++names_[test->name]; seen > 1) test->name += " (" + std::to_string(seen) + ")";
    const std::vector<Value>& properties =
        listed.find("properties") != nullptr ? listed.find("properties")->items : kNone;
    const Surroundings around = surroundings_of(properties);
    Strings words = listed.find("command") != nullptr ? listed.find("command")->strings() : Strings();

    const int ranks = take_launcher(words, around, *test);
    const bool is_script = take_interpreter(words, around, *test);
    const std::string program = words.empty() ? join_path(folder_, "NOT_AVAILABLE")
                                : is_script   ? words.front()
                                              : around.locate(words.front());
    Sample sample = read_program(program, is_script);
    if (words.empty())
      sample.verdict = std::make_unique<Verdict>(Verdict{Cause::Launch, "CTest cannot find its executable; build it"});
    declare_command(words, program, sample, is_script, *test);
    const Launch launch = ranks > 0 ? Launch::Mpi : is_script ? Launch::Embedded : Launch::Direct;
    declare(*test, "launch", "\"" + std::string(to_string(launch)) + "\"", &Settings::launch, launch);
    declare(*test, "", "", &Settings::is_declared, true);
    declare(*test, "", "", &Settings::leaks_fail, false);
    for (std::string& warning :
         read_properties(properties, {environment_, folder_, timeout_, std::max(ranks, 1)}, *test))
      warnings[std::move(warning)].push_back(test->name);
    sample.id = valid_utf8(folder_ == current_folder() ? "." : relative_to(folder_, current_folder()));
    sample.declared = std::move(test);
    return sample;
  }

 private:
  /// What decides which file a word of a test's command names.
  struct Surroundings {
    std::string cwd;
    Environment search;

    std::string locate(const std::string& word) const {
      return normal_path(contains(word, "/") ? join_path(cwd, word)
                                             : find_program(word, search).value_or(join_path(cwd, word)));
    }
  };

  Surroundings surroundings_of(const std::vector<Value>& properties) const {
    DeclaredTest test;
    read_properties(properties, {environment_, folder_, timeout_}, test);
    Settings settings{.cwd = folder_};
    settings.apply(test.settings);
    return {settings.cwd,
            {{"PATH", std::string(value_of(settings.env.contains("PATH") ? settings.env : environment_, "PATH"))}}};
  }

  /// Returns its ranks; 0 if there is none, or if the command is to run as it is.
  int take_launcher(Strings& words, const Surroundings& around, DeclaredTest& test) const {
    const auto prefix =
        read_launch_prefix(words, [&](const std::string& word) { return is_file(around.locate(word)); });
    const int ranks = prefix ? parse_number<int>(prefix->ranks).value_or(0) : 0;
    if (ranks < 1 || ranks > scope_->max_ranks || prefix->type != LaunchPrefix::Type::Mpiexec || !prefix->is_portable ||
        prefix->size >= words.size())
      return 0;
    declare(test, "ranks", prefix->ranks, &Settings::ranks, std::vector{ranks});
    declare(test, "mpiexec", words.front(), &Settings::mpiexec, around.locate(words.front()));
    if (!prefix->options.empty())
      declare(test, "mpiexec_args", shell_join(prefix->options), &Settings::mpiexec_args, prefix->options);
    for (const auto& [name, value] : prefix->variables) declare_variable(test, name, value);
    words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(prefix->size));
    return ranks;
  }

  /// True if it leaves a Python script as the first word.
  static bool take_interpreter(Strings& words, const Surroundings& around, DeclaredTest& test) {
    const size_t script = words.size() > 3 && words[1] == "-m" && words[2] == "mpi4py" ? 3 : 1;
    if (words.size() <= script || !is_python_interpreter(words.front()) || extension(words[script]) != ".py" ||
        !is_file(join_path(around.cwd, words[script])))
      return false;
    declare(test, "python", words.front(), &Settings::python, around.locate(words.front()));
    words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(script));
    words.front() = normal_path(join_path(around.cwd, words.front()));
    return true;
  }

  /// Many tests may run one program, which is read once.
  Sample read_program(const std::string& path, bool is_script) {
    std::optional<Sample>& known = programs_[path];
    if (!known) known = reader_.read(path, scope_, true, is_link(path));
    const Sample& read = known.value();
    return {.path = path,
            .kind = read.kind,
            .scope = scope_,
            .fingerprint = read.fingerprint,
            .python = is_script ? read.python : PythonSource(),
            .elf = read.elf ? std::make_unique<ElfInfo>(*read.elf) : nullptr};
  }

  static void declare_command(const Strings& words, const std::string& program, const Sample& sample, bool is_script,
                              DeclaredTest& test) {
    if (words.empty()) return;
    Strings args;
    std::transform(words.begin() + 1, words.end(), std::back_inserter(args), without_placeholders);
    if (!args.empty()) declare(test, "args", shell_join({words.begin() + 1, words.end()}), &Settings::args, args);
    // Without a #! line, CTest hands it to the shell.
    const std::string head =
        sample.language() == Language::Script && is_executable(program) ? read_file(program, 8).value_or("#!") : "#!";
    if (!starts_like_script(head))
      declare(test, "command", "/bin/sh", &Settings::command, RuleCommand{{"/bin/sh", without_placeholders(program)}});
    // Its #! line is to choose the interpreter.
    const bool is_direct_script = !is_script && sample.language() == Language::Python;
    if (is_direct_script)
      declare(test, "command", program, &Settings::command, RuleCommand{{without_placeholders(program)}});
    test.settings.push_back({"COMMAND", program, "CTest", [](Settings&) {}});
  }

  const std::string& folder_;
  ScopePtr scope_;
  const Environment& environment_;
  Seconds timeout_;
  SampleReader reader_;
  std::map<std::string, std::optional<Sample>> programs_;
  std::map<std::string, int> names_;
};

/// Tests that wait for one another may hand files on through TMPDIR, so they do not each get their own.
void share_temp_folder(std::span<Sample> samples, const Environment& environment) {
  std::set<std::string> awaited;
  for (const Sample& sample : samples) awaited.insert(sample.declared->depends.begin(), sample.declared->depends.end());
  for (Sample& sample : samples) {
    DeclaredTest& test = *sample.declared;
    const bool is_tied = awaited.contains(test.name) || !test.depends.empty() || !test.fixtures_set_up.empty() ||
                         !test.fixtures_required.empty() || !test.fixtures_cleaned_up.empty();
    if (is_tied)
      test.settings.push_back({"", "", "", [folder = temp_parent(environment)](Settings& settings) {
                                 settings.env.emplace("TMPDIR", folder);
                               }});
  }
}

}  // namespace

void discover_ctest(const std::string& folder, const ConfigFlags& flags, Machine& machine, Kinds kinds,
                    Discovery& found) {
  // Ids are relative to the current folder, and rules match these tests by id.
  ConfigLoader loader(flags);
  const ScopePtr scope = loader.root_scope(current_folder());
  for (const auto& file : loader.files()) found.configs.push_back(file);

  TestReader reader(folder, scope, machine, kinds);
  std::map<std::string, Strings> warnings;  // and the tests that each is about
  const size_t first = found.samples.size();
  for (const Value& test : find_tests(folder, flags.build_config, machine.environment(), found.warnings))
    found.samples.push_back(reader.read(test, warnings));
  share_temp_folder(std::span(found.samples).subspan(first), machine.environment());
  for (const auto& [warning, tests] : warnings) {
    found.warnings.push_back("CTest's " + tests.front() +
                             (tests.size() > 1 ? " and " + counted(tests.size() - 1, "other test") : "") + ": " +
                             warning);
  }
}

}  // namespace sr
