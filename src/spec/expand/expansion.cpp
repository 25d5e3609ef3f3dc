#include "spec/expand/expansion.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "spec/case/call.h"
#include "spec/case/field.h"
#include "spec/case/key.h"
#include "spec/case/recorded_step.h"
#include "spec/syntax/bounds.h"

namespace opbench::spec {
namespace {

[[noreturn]] void refuse(const Config& config, const Json* where, const std::string& message,
                         const std::vector<Json>& axes) {
  std::string values;
  for (std::size_t i = 0; i < std::min(axes.size(), config.axes.names.size()); ++i) {
    values += (i == 0 ? " (With " : ", ") + config.axes.names[i] + "=" + shown(axes[i]);
  }
  throw InputError(config.document->explain(where, message) + (values.empty() ? "" : values + ".)"));
}

/// Finds `wanted` in `expanded`, and returns what stands in its place in `source`, or the nearest thing above
/// that.
const Json* counterpart(const Json& expanded, const Json* wanted, const Json& source) {
  if (&expanded == wanted) return &source;
  const auto descend = [&](const Json& child, const Json* twin) -> const Json* {
    if (twin != nullptr) return counterpart(child, wanted, *twin);
    return counterpart(child, wanted, child) != nullptr ? &source : nullptr;
  };
  if (expanded.is_object()) {
    for (const auto& [key, child] : as_object(expanded)) {
      if (const Json* found = descend(child, find_field(source, key))) return found;
    }
  } else if (expanded.is_array()) {
    for (std::size_t i = 0; i < expanded.size(); ++i) {
      if (const Json* found =
              descend(expanded[i], source.is_array() && i < source.size() ? &source[i] : nullptr))
        return found;
    }
  }
  return nullptr;
}

void check_files(const Json& value, const std::filesystem::path& directory) {
  if (const Json* file = find_field(value, "file");
      file != nullptr && find_field(value, "dtype") != nullptr && find_field(value, "shape") != nullptr) {
    const auto path = directory / as_text(*file);
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
      throw Fault(*file, "there is no file " + to_line(path.string()) +
                             ". A relative path starts at the config's folder.");
    }
  } else if (value.is_structured()) {
    for (const Json& item : value) check_files(item, directory);
  }
}

/// PARAM's iterator for embedding tables weaves five of the build's arguments into the input.
Json embedding_input(const Json& build, const Json& input) {
  const Json& table = require_field(build, "args");
  const Json& batch = require_field(input, "args");
  return {{"args", Json::array({table[0], table[1], table[2], batch[0], batch[1], table[4], table[5]})},
          {"kwargs", Json::object()}};
}

std::optional<double> stated_work(const Json& input, std::string_view key) {
  const Json* given = find_field(input, key);
  if (given == nullptr || given->is_null()) return std::nullopt;
  const double work = as_real(*given);
  if (!std::isfinite(work) || work < 0) throw Fault(*given, shown(key) + " must be a number, 0 or more.");
  return work;
}

std::uint64_t combinations_in(const std::vector<Entry>& entries) {
  std::uint64_t total = 0;
  for (const Entry& entry : entries) total += std::min(entry.size(), max_cases + 1);
  return std::max<std::uint64_t>(total, 1);
}

/// Whether `where` keeps some combination on the device that this run is not for.
bool is_for_other_device(const Config& config) {
  Variables variables{.device = config.device == "cpu" ? "cuda" : "cpu"};
  for (std::uint64_t i = 0; i < config.axes.product.size(); ++i) {
    if (config.select(i, variables)) return true;
  }
  return false;
}

}  // namespace

bool Expansion::Position::advance(const std::vector<Entry>& entries) {
  if (entries.empty()) return false;
  if (++combination < entries[entry].size()) return true;
  combination = 0;
  entry = (entry + 1) % entries.size();
  return entry > 0;
}

std::string Expansion::Position::id(Iterator iterator) const {
  return std::to_string(entry) + (iterator == Iterator::plain ? "" : "_" + std::to_string(combination));
}

bool Expansion::next_axes() {
  while (next_combination_ < config_.axes.product.size()) {
    if (config_.select(next_combination_++, variables_)) return true;
  }
  return false;
}

bool Expansion::next_settings() {
  if (next_swept_ == 0 && !next_axes()) return false;
  settings_ = {};
  if (config_.settings) apply_settings(*config_.settings, variables_, settings_);
  config_.swept->apply(next_swept_, settings_);
  variant_settings_.clear();
  for (const VariantEntry& variant : config_.variants) {
    CaseSettings& own = variant_settings_.emplace_back(settings_);
    if (variant.settings) apply_settings(*variant.settings, variables_, own);
  }
  next_swept_ = (next_swept_ + 1) % config_.swept->size();
  ++next_number_;
  return true;
}

bool Expansion::advance() {
  const bool started = next_combination_ > 0;
  if (!started || !input_at_.advance(config_.inputs)) {
    if (!(started && build_at_.advance(config_.builds)) && !next_settings()) return false;
    if (!config_.builds.empty()) {
      build_ = config_.builds[build_at_.entry].expand(build_at_.combination, variables_);
    } else if (const Json* empty = find_field(*config_.source, "build")) {
      build_ = *empty;
    }
  }
  input_ = config_.inputs[input_at_.entry].expand(input_at_.combination, variables_);
  return true;
}

Case Expansion::take() {
  Case result{.op_name = config_.op_name,
              .origin = config_.origins[input_at_.entry],
              .directory = config_.directory,
              .settings = settings_};
  result.id = std::to_string(next_number_ - 1) + "|" +
              (config_.builds.empty() ? "0" : build_at_.id(config_.build_iterator)) + "|" +
              input_at_.id(config_.input_iterator);
  if (const Json* count = find_field(input_, "count")) {
    result.count = as_integer(*count);
    input_.erase("count");
  }
  result.flops = stated_work(input_, "flops");
  result.bytes = stated_work(input_, "bytes");
  for (const char* key : {"flops", "bytes"}) input_.erase(key);
  if (config_.recorded_step != nullptr) input_[recorded_step_note] = *config_.recorded_step;
  Json::object_t config;
  config.reserve(2);
  config.emplace_back("build", build_);
  config.emplace_back("input", config_.input_iterator == Iterator::embedding_tables
                                   ? embedding_input(build_, input_)
                                   : std::move(input_));
  result.config = std::move(config);
  auto& axes = result.axes.get_ref<Json::object_t&>();
  axes.reserve(variables_.axes.size());
  for (std::size_t i = 0; i < variables_.axes.size(); ++i)
    axes.emplace_back(config_.axes.names[i], variables_.axes[i]);
  spell_non_finite(result.axes);
  return result;
}

Case Expansion::variant_of(const Case& baseline, std::size_t index) const {
  const VariantEntry& entry = config_.variants[index];
  Case result = baseline;
  result.op_name = entry.op_name;
  result.settings = variant_settings_[index];
  result.variant = {.name = entry.name,
                    .baseline_op = baseline.op_name,
                    .baseline_key = baseline.key,
                    .directory = entry.directory.value_or(baseline.directory)};
  result.key = key_of_variant(*result.variant, result.op_name, result.settings);
  result.origin += ": variant " + shown(entry.name);
  return result;
}

void Expansion::check_case() const {
  const Call build = read_call(build_), input = read_call(input_);
  if (const Json* count = find_field(input_, "count")) as_integer(*count, 0);
  for (const char* key : {"flops", "bytes"}) stated_work(input_, key);
  check_files(build_, config_.directory);
  check_files(input_, config_.directory);
  if (config_.input_iterator != Iterator::embedding_tables) return;
  if (build.args.size() < 6) {
    throw Fault(
        config_.builds.empty() ? *config_.source : build_,
        R"(the build's "args" must begin: num_tables, rows, dim, pooling, weighted, weights_precision.)");
  }
  const Json* kwargs = find_field(input_, "kwargs");
  const auto is_argument = [](const auto& item) { return !is_note(item.first, item.second); };
  if (input.args.size() != 2 ||
      (kwargs != nullptr && !kwargs->empty() && std::ranges::any_of(as_object(*kwargs), is_argument))) {
    throw Fault(input_, R"(the input must have two "args", batch_size and pooling_factor, and no "kwargs".)");
  }
}

const Json* Expansion::source_of(const Json* value) const {
  const Json* found = counterpart(input_, value, config_.inputs[input_at_.entry].source());
  if (found == nullptr) {
    found = counterpart(build_, value,
                        config_.builds.empty() ? *config_.source : config_.builds[build_at_.entry].source());
  }
  return found != nullptr ? found : value;
}

void Expansion::check(const Config& config) {
  Expansion expansion(config, 0);
  try {
    while (expansion.advance()) expansion.check_case();
  } catch (const Fault& fault) {
    refuse(config, expansion.source_of(fault.where), fault.what(), expansion.variables_.axes);
  }
}

std::uint64_t count_cases(const Config& config, std::uint64_t limit) {
  const auto calls = saturating_product(combinations_in(config.builds), combinations_in(config.inputs));
  const auto each = saturating_product(calls, config.swept->size() * (1 + config.variants.size()));
  const auto combinations = config.axes.product.size();
  if (!config.where) return saturating_product(combinations, each);
  Variables variables{.device = config.device};
  try {
    if (combinations > max_combinations) {
      throw Fault(*config.where->source,
                  "the axes have more than 100 million combinations, the limit for \"where\". Narrow them.");
    }
    std::uint64_t total = 0;
    for (std::uint64_t i = 0; i < combinations && total <= limit; ++i) {
      if (config.select(i, variables)) total += std::min(each, limit + 1);
    }
    variables.axes.clear();
    if (total == 0 && !config.axes.overridden && !is_for_other_device(config)) {
      throw Fault(*config.where->source,
                  "no combination of the axes meets " + shown(*config.where->source) + ".");
    }
    return total;
  } catch (const Fault& fault) {
    refuse(config, fault.where, fault.what(), variables.axes);
  }
}

}  // namespace opbench::spec
