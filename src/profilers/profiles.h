#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>

#include "profilers/tool.h"
#include "sweep/follow_up.h"

// What the flags of `opbench run` ask for. Each throws InputError from its `prepare`.
namespace opbench::profilers {

struct TraceOptions {
  bool eg = false, et = false, kineto = false;
  std::optional<protocol::Cupti> cupti;
};
std::unique_ptr<sweep::FollowUp> record_traces(const TraceOptions& options);

std::unique_ptr<sweep::FollowUp> explain_calls(bool backtrace, std::ostream& out);

std::unique_ptr<sweep::FollowUp> emit_batch(const std::filesystem::path& file);

/// The flags of one tool.
struct ToolOptions {
  std::string bin, args_file;
  std::optional<std::int64_t> warmup, iteration;
};

/// The flags that all tools share.
struct BatchOptions {
  std::optional<std::int64_t> size;
  std::optional<int> device;
  std::string command;
  Strings environment;
};

/// It prints each case's longest kernels to `out`.
std::unique_ptr<sweep::FollowUp> profile_under(Tool tool, const ToolOptions& options,
                                               const BatchOptions& batch, std::ostream& out);

}  // namespace opbench::profilers
