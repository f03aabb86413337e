#include "remote/exchange.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>

#include "util/error.hpp"
#include "util/fd.hpp"
#include "util/hash.hpp"

namespace sr {
namespace {

// Both ends are the same build, so one list of fields for each type serves writing and reading.
void fields(auto& io, Command& value) {
  io(value.argv, value.cwd, value.env, value.name);
}
void fields(auto& io, ScriptSpec& value) {
  io(value.interpreter, value.root, value.options);
}
void fields(auto& io, ReportSpec& value) {
  io(value.variables, value.log_ending, value.give_up_pattern);
}
void fields(auto& io, ProcessSpec& value) {
  io(value.command, value.script, value.report, value.tool, value.problem, value.observation, value.merges_streams);
}
void fields(auto& io, JobSpec& value) {
  io(value.ranks, value.numbered, value.first_rank, value.input, value.timeout, value.log_prefix, value.watched,
     value.peers_on_demand);
}
void fields(auto& io, RankOrder& value) {
  io(value.job, value.node, value.has_gpu, value.needs_port);
}
void fields(auto& io, PythonError& value) {
  io(value.types, value.text, value.message, value.missing_module, value.inside_package, value.may_quote,
     value.interrupted, value.importing);
}
void fields(auto& io, PythonEnding& value) {
  io(value.exit_code, value.errors, value.package_folders);
}
void fields(auto& io, MpiEvidence& value) {
  io(value.initialising, value.initialised, value.finalised, value.world_sizes, value.abort_code);
}
void fields(auto& io, StreamOutcome& value) {
  io(value.log, value.tail, value.cut);
}
void fields(auto& io, ToolOutcome& value) {
  io(value.log, value.status, value.target_ended);
}
void fields(auto& io, NodeOutcome& value) {
  io(value.name, value.has_gpu, value.libraries);
}
void fields(auto& io, ProcessOutcome& value) {
  io(value.started, value.start_error, value.status, value.python, value.hooked, value.loaded, value.mpi,
     value.memory_exceeded, value.case_gave_up, value.ended, value.keeper_lost, value.alive_at_stop, value.leaked,
     value.out, value.err, value.node, value.tool, value.case_report, value.rank);
}
void fields(auto& io, RankStatus& value) {
  io(value.process, value.is_final, value.timed_out, value.elapsed, value.matches);
}

/// Every value ends up as words of the form "LENGTH:BYTES".
struct Writer {
  void operator()(const auto&... values) { (put(values), ...); }

  void put(const std::string& word) { text.append(std::to_string(word.size())).append(":").append(word); }
  void put(std::integral auto number) { put(std::to_string(number)); }
  void put(Observation scope) { put(static_cast<int>(scope)); }
  void put(Seconds time) { put(static_cast<int64_t>(std::min(time.count(), 1e12) * 1e6)); }
  void put(Instant time) { put(time.time_since_epoch()); }
  void put(const Regex& pattern) { put(pattern.pattern()); }
  void put(const Environment& variables) { put(environment_entries(variables)); }
  template <class Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }
  template <class Record>
  requires std::is_aggregate_v<Record>
  void put(Record record) { fields(*this, record); }

  std::string text;
};

struct Reader {
  void operator()(auto&... values) { (get(values), ...); }

  void get(std::string& word) {
    const size_t colon = std::min(text.find(':'), text.size());
    const size_t length = parse_number<size_t>(text.substr(0, colon)).value_or(0);
    text.remove_prefix(std::min(colon + 1, text.size()));
    word = text.substr(0, length);
    text.remove_prefix(word.size());
  }
  template <std::integral Number>
  void get(Number& number) {
    number = static_cast<Number>(parse_number<int64_t>(take<std::string>()).value_or(0));
  }
  void get(Observation& scope) { scope = static_cast<Observation>(take<int>()); }
  void get(Seconds& time) { time = Seconds(static_cast<double>(take<int64_t>()) / 1e6); }
  void get(Instant& time) { time = Instant(take<Seconds>()); }
  void get(std::vector<Regex>& patterns) {
    for (const std::string& pattern : take<Strings>()) patterns.emplace_back(pattern);
  }
  void get(Environment& variables) { variables = parse_environment(take<Strings>()); }
  template <class Item>
  void get(std::optional<Item>& item) {
    if (take<size_t>() > 0) item = take<Item>();
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    for (auto count = take<size_t>(); count > 0 && !text.empty(); --count) items.push_back(take<Item>());
  }
  template <class Record>
  requires std::is_aggregate_v<Record>
  void get(Record& record) { fields(*this, record); }

  template <class Value>
  Value take() {
    Value value{};
    get(value);
    return value;
  }

  std::string_view text;
};

/// With a checksum in front, by which a file that is being rewritten is told.
std::string sealed(const auto& value) {
  Writer writer;
  writer(value);
  return std::to_string(Hash().add(writer.text).value()) + "\n" + writer.text;
}

template <class Value>
std::optional<Value> unsealed(std::string_view text) {
  Reader reader{text.substr(text.find('\n') + 1)};
  if (!text.starts_with(std::to_string(Hash().add(reader.text).value()) + "\n")) return std::nullopt;
  return reader.take<Value>();
}

}  // namespace

std::string encode(const RankOrder& order) {
  return sealed(order);
}

std::string encode(const RankStatus& status) {
  return sealed(status);
}

std::optional<RankOrder> decode_order(std::string_view text) {
  return unsealed<RankOrder>(text);
}

std::optional<RankStatus> decode_status(std::string_view text) {
  return unsealed<RankStatus>(text);
}

void rewrite_file(const std::string& path, std::string_view content) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file || !write_all(file.get(), content)) throw_errno("cannot write " + path);
}

}  // namespace sr
