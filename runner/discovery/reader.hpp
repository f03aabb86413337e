#pragma once

#include <map>
#include <optional>
#include <string>

#include "discovery/neighbours.hpp"
#include "discovery/sample.hpp"

namespace sr {

/// Scripts that are not run, by what they are: "batch script".
using PassedOver = std::map<std::string_view, Strings>;

/// Decides what one file is by reading it.
class SampleReader {
 public:
  SampleReader(Machine& machine, Kinds kinds) : neighbours_(machine), kinds_(kinds) {}

  /// Nothing if the file is no sample. One that was `named` on the command line always is.
  std::optional<Sample> read(const std::string& path, const ScopePtr& scope, bool named, bool is_link);

  size_t importers_of(const std::string& path) const { return neighbours_.importers_of(path); }
  const PassedOver& passed_over() const { return passed_over_; }
  /// Sources with a `main` that were passed over for want of a build_dir.
  size_t passed_over_sources() const { return passed_over_sources_; }

 private:
  void read_python(Sample& sample, bool is_link);
  bool read_source(Sample& sample, bool named);
  bool read_other(Sample& sample, bool is_wanted);
  /// True if `kind` is empty. Otherwise the file is noted as passed over.
  bool keep_unless(std::string_view kind, const std::string& path);

  Neighbours neighbours_;
  Kinds kinds_;
  PassedOver passed_over_;
  size_t passed_over_sources_ = 0;
};

}  // namespace sr
