#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spec/case/case.h"

namespace opbench::spec {

/// Where a sweep's cases come from, as the command line gave it.
struct Sources {
  std::vector<std::string> files;           ///< -c; "-" is standard input.
  std::vector<std::string> inline_call;     ///< --op NAME ARG...
  std::vector<std::string> axis_overrides;  ///< --axis NAME=V1,V2
  std::string device = "cpu";               ///< -d, which gives $DEVICE.
  std::vector<std::string> variants;        ///< --variant [NAME=]OP
  std::vector<std::string> settings;        ///< --set NAME=V1,V2

  /// Whether any of `files` is a folder or a Python file, which hold KernelBench's problems.
  bool has_problems() const;
};

/// Yields the cases of a sweep one at a time, in order, and then nothing. Variants follow their baseline.
using Cursor = std::function<std::optional<Case>()>;

/// Configs, read once and checked whole. Cheap to copy; expansion is lazy and can be repeated.
class Sweep {
 public:
  /// Throws InputError, so a cursor never does.
  explicit Sweep(const Sources& sources);

  std::uint64_t size() const;
  Cursor cases() const;
  bool has_variants() const;
  bool has_settings() const;

 private:
  struct Configs;
  std::shared_ptr<const Configs> configs_;
};

}  // namespace opbench::spec
