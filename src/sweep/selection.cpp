#include "sweep/selection.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <limits>
#include <span>
#include <unordered_set>

#include "os/output.h"
#include "os/process.h"
#include "spec/case/python_name.h"
#include "spec/syntax/operator_log.h"
#include "text/hash.h"
#include "text/pattern.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::sweep {
namespace {

/// "matmul" and "configs/matmul.json" mean the config that comes with opbench, where no such file is here.
std::string or_shipped(const std::filesystem::path& given) {
  auto shipped = os::own_program().parent_path().parent_path() / "share/opbench/configs" / given.filename();
  if (!shipped.has_extension()) shipped += ".json";
  const bool may_be_shipped =
      given.parent_path() == "configs" || (!given.has_parent_path() && !given.has_extension());
  if (std::error_code absent; !may_be_shipped || exists(given, absent) || !exists(shipped, absent))
    return given;
  spdlog::info("using {}", shipped.string());
  return shipped;
}

bool matches(const text::Pattern& pattern, const spec::Case& c, bool among_variants) {
  std::vector<std::string> parts{c.baseline_op(), full_id(c), spec::describe(c.config)};
  for (const Json& values : {c.axes, Json(c.settings)}) {
    for (const auto& [name, value] : values.items())
      parts.push_back(name + '=' + (value.is_string() ? value.get<std::string>() : to_line(value)));
  }
  if (among_variants) parts.push_back("variant=" + (c.variant ? c.variant->name : spec::baseline_name));
  // Each part is tried alone too, so that "M=64$" and "^torch.mm$" mean what they seem to.
  return pattern.found_in(text::join(std::span(parts).subspan(1), " ")) ||
         std::ranges::any_of(parts, [&](const auto& part) { return pattern.found_in(part); });
}

std::uint64_t position_of(const spec::Sweep& sweep, const std::string& id, const std::string& flag) {
  std::vector<std::string> found;
  std::uint64_t position = 0, found_at = 0;
  std::string nearest;
  auto nearest_distance = std::numeric_limits<std::size_t>::max();
  const bool has_operator = std::ranges::count(id, '|') > 2;
  for (const auto next = sweep.cases(); const auto c = next(); ++position) {
    const auto full = full_id(*c);
    if ((id == full || (id == c->id && !c->variant)) && found.size() < 4) {
      found.push_back(full);
      found_at = position;
    }
    if (!found.empty() || nearest_distance <= 1) continue;
    if (const auto distance = text::edit_distance(id, has_operator ? full : c->id);
        distance < nearest_distance) {
      nearest_distance = distance;
      nearest = full;
    }
  }
  if (found.empty())
    throw InputError(fmt::format("{} \"{}\" matches no case. The nearest is \"{}\"", flag, id, nearest));
  if (found.size() > 1) {
    throw InputError(fmt::format("{} \"{}\" is ambiguous: it matches {}. Give the id with its operator", flag,
                                 id, text::join(found, ", ")));
  }
  return found_at;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  const auto parts = text::split(text, '/');
  const auto index = text::to_number<std::uint64_t>(parts.front()),
             count = text::to_number<std::uint64_t>(parts.back());
  if (parts.size() != 2 || !index || !count || *index >= *count)
    throw InputError(fmt::format("--shard \"{}\" must be I/N, with I from 0 to N-1", text));
  return {.index = *index, .count = *count};
}

bool Shard::holds(const spec::Case& c) const {
  const std::string& key = c.variant ? c.variant->baseline_key : c.key;
  // FNV-1a. Shards that were begun by one release are resumed by the next, so this must never change.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : key) hash = (hash ^ byte) * 0x100000001b3;
  return (hash >> 16) % count == index;
}

spec::Sweep read_configs(spec::Sources sources) {
  for (auto& file : sources.files) {
    file = or_shipped(file);
    os::protect_input(file == "-" ? "/dev/stdin" : file);
  }
  return spec::Sweep(sources);
}

Chosen choose(const spec::Sweep& sweep, const Selection& selection) {
  const auto first = selection.first_id.empty() ? 0 : position_of(sweep, selection.first_id, "--resume-id");
  const auto stop =
      selection.stop_id.empty() ? sweep.size() : position_of(sweep, selection.stop_id, "--stop_id");
  if (stop < first) {
    throw InputError(fmt::format("--stop_id \"{}\" comes before --resume-id \"{}\"", selection.stop_id,
                                 selection.first_id));
  }
  const auto pattern =
      selection.filter.empty() ? nullptr : std::make_shared<const text::Pattern>(selection.filter);
  const bool among_variants = sweep.has_variants();
  const auto in_shard = [=](const Shard& shard) -> spec::Cursor {
    return [=, next = sweep.cases(), position = std::uint64_t{0}]() mutable -> std::optional<spec::Case> {
      while (position < stop) {
        auto c = next();
        if (position++ >= first && shard.holds(*c) && (!pattern || matches(*pattern, *c, among_variants)))
          return c;
      }
      return std::nullopt;
    };
  };
  if (pattern && !in_shard({})())
    throw InputError(fmt::format("--filter \"{}\" matches no case. --list shows them{}", selection.filter,
                                 selection.filter.find('[') == std::string::npos
                                     ? ""
                                     : R"(. It is a regular expression: write a shape's [ as \[)"));

  Chosen chosen{.size = stop - first,
                .cases = [in_shard, shard = selection.shard] { return in_shard(shard); }};
  if (pattern || selection.shard.count > 1) {
    chosen.size = 0;
    std::uint64_t hashes = 0;
    for (const auto next = in_shard({}); const auto c = next();) {
      chosen.size += selection.shard.holds(*c);
      hashes += text::stable_hash(c->key);
    }
    if (selection.shard.count > 1) chosen.sweep_hash = text::hexadecimal(hashes);
  }
  return chosen;
}

client::WorkerOptions worker_for(client::WorkerOptions options, const spec::Cursor& cases) {
  for (auto c = cases(); c && !options.hosted; c = cases()) options.hosted = spec::needs_python(*c);
  options.command();
  return options;
}

void resolve(client::Worker& worker, const spec::Cursor& cases) {
  constexpr std::size_t batch_size = 256, most_shown = 10;
  std::vector<std::string> errors;
  std::unordered_set<std::string> distinct;
  for (auto c = cases(); c;) {
    protocol::Resolve batch;
    for (; c && batch.cases.size() < batch_size; c = cases()) {
      if (!c->variant && !spec::is_logged_call(c->config)) batch.cases.push_back(std::move(*c));
    }
    try {
      for (auto& error : worker.ask(batch))
        if (distinct.insert(error).second && errors.size() < most_shown) errors.push_back(std::move(error));
    } catch (const client::RequestError& error) {
      throw InputError(fmt::format("checking the config's operators failed: {}", error.what()));
    }
  }
  if (distinct.size() > most_shown)
    errors.push_back(fmt::format("and {} more", distinct.size() - most_shown));
  if (!errors.empty()) throw InputError(text::join(errors, "\n"));
}

}  // namespace opbench::sweep
