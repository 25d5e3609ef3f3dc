#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "client/worker.h"
#include "spec/expand/sweep.h"

namespace opbench::sweep {

struct Shard {
  std::uint64_t index = 0, count = 1;

  /// From "I/N". Throws InputError.
  static Shard parse(const std::string& text);
  /// Variants go with their baseline, so that one machine times them all.
  bool holds(const spec::Case& c) const;
};

/// Which of a sweep's cases to run. Empty texts choose everything.
struct Selection {
  std::string first_id, stop_id;  ///< With or without "OP|". The case at stop_id is left out.
  std::string filter;             ///< A regular expression, searched for in "OP|ID ARGUMENTS NAME=VALUE...".
  Shard shard;
};

/// The chosen cases of a sweep.
struct Chosen {
  std::uint64_t size = 0;
  std::function<spec::Cursor()> cases;
  /// Of the keys that all shards hold together, in any order. Only a sweep of several shards has one.
  std::optional<std::string> sweep_hash;
};

/// Reads the configs, of which those that come with opbench may be given by name. Throws InputError.
spec::Sweep read_configs(spec::Sources sources);

/// Throws InputError for an id or a filter that matches nothing.
Chosen choose(const spec::Sweep& sweep, const Selection& selection);

/// `options` for a worker that can run these cases: one that Python hosts, if any of them needs that. The
/// worker is built here if need be, so that no case's time limit pays for it. Throws InputError.
client::WorkerOptions worker_for(client::WorkerOptions options, const spec::Cursor& cases);

/// Has the worker check every case's operator, arguments and settings. It leaves out variants, each of which
/// fails in its own row. Throws InputError.
void resolve(client::Worker& worker, const spec::Cursor& cases);

using results::full_id;

}  // namespace opbench::sweep
