#include "spec/expand/sweep.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

#include "spec/case/device.h"
#include "spec/case/field.h"
#include "spec/case/key.h"
#include "spec/case/python_name.h"
#include "spec/expand/command_line.h"
#include "spec/expand/config.h"
#include "spec/expand/expansion.h"
#include "spec/expand/problems.h"
#include "spec/syntax/bounds.h"
#include "spec/syntax/config_file.h"
#include "spec/syntax/encoding.h"
#include "spec/syntax/operator_log.h"
#include "text/error.h"
#include "text/file_kind.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {

struct Sweep::Configs {
  explicit Configs(const Sources& sources) : swept(sources.settings), device(device_type(sources.device)) {}

  // The configs point into the flags and the documents.
  SettingSweep swept;
  std::deque<Json> variant_flags;
  std::vector<AxisOverride> overrides;
  std::deque<Document> documents;
  std::vector<Config> configs;
  std::string device;
  std::uint64_t size = 0;

  void add(Document document, const std::filesystem::path& folder) {
    const std::string directory = std::filesystem::absolute(folder.empty() ? "." : folder).lexically_normal();
    for (Config& config : read_configs(documents.emplace_back(std::move(document)), overrides)) {
      config.directory = directory;
      config.device = device;
      config.swept = &swept;
      configs.push_back(std::move(config));
    }
  }

  void add_text(std::string_view bytes, const std::string& name, const std::filesystem::path& folder) {
    const bool too_large = bytes.size() > max_file_bytes;
    const std::string text = to_utf8(too_large ? bytes.substr(0, text::file_head_bytes) : bytes);
    try {
      if (too_large) throw InputError(name + ": larger than the limit of 64 MiB. Split it, or use \"axes\".");
      add(is_operator_log(text) ? parse_operator_log(text, name) : parse_document(text, name), folder);
    } catch (const InputError&) {
      using enum text::FileKind;
      auto kind = text::kind_of_file(bytes, name);
      if (kind == utf16) kind = text::kind_of_file(text, name);
      // Text of no known kind may be a config with a mistake in it, which the error points at.
      if (kind == config || kind == empty || (kind == unknown && text.find('\0') == std::string::npos)) throw;
      throw InputError(text::wrong_file(name, "a config", kind));
    }
  }

  void add_file(const std::string& file) {
    const std::filesystem::path path(file);
    if (std::error_code absent; is_directory(path, absent)) {
      for (const auto& problem : problems_in(path)) add_file(problem);
    } else if (is_python_file(file)) {
      add({file, problem_config(path.filename(), to_utf8(read_config_file(file)), overrides)},
          path.parent_path());
    } else {
      add_text(read_config_file(file), file == "-" ? "<stdin>" : file, path.parent_path());
    }
  }

  void add_variant(const std::string& flag) try {
    auto [name, given] = parse_variant_flag(flag);
    const Json& source = variant_flags.emplace_back(std::move(given));
    if (source.is_string() && is_setting(name, source))
      throw InputError("that is a setting. For the baseline under it, write --variant '{" + flag + "}'.");
    for (Config& config : configs) {
      if (std::ranges::count(config.variants, name, &VariantEntry::name) > 0)
        throw InputError(config.op_name + " has a variant " + shown(name) +
                         " already. Give it another NAME=.");
      VariantEntry& variant = config.variants.emplace_back(read_variant(name, source, config.op_name, {}));
      if (source.is_string() || source.contains("op")) variant.directory = std::filesystem::current_path();
      if (std::error_code absent; std::filesystem::is_directory(variant.op_name, absent))
        variant.op_name = candidate_in(variant.op_name, config.op_name);
      if (CaseSettings tried; variant.settings) apply_settings(*variant.settings, {.device = device}, tried);
    }
  } catch (const InputError& error) {
    throw InputError("--variant " + flag + ": " + error.what());
  }

  /// A row would show the axis's value beside a setting that it no longer gives.
  void check_swept(const Config& config) const {
    for (const std::string& name : swept.names()) {
      const Json* own = config.settings ? find_field(*config.settings->source, name) : nullptr;
      for (const std::string& axis : config.axes.names) {
        if (own == nullptr || !mentions_axis(to_line(*own), axis)) continue;
        throw InputError(
            config.document->explain(own, text::concat("the axis ", axis, " gives this setting. Use --axis ",
                                                       axis, "=..., not --set ", name, "=...")));
      }
    }
  }

  void check_overrides() const {
    for (const AxisOverride& flag : overrides) {
      if (flag.used) continue;
      std::vector<std::string> known;
      for (const Config& config : configs) {
        for (const auto& name : config.axes.names) {
          if (std::ranges::count(known, name) == 0) known.push_back(name);
        }
      }
      const std::string name = text::join(flag.names, ",");
      throw InputError("--axis " + flag.text + ": no config has the axis \"" + name + "\"." +
                       (name.size() > 2 ? text::did_you_mean(name, known) : "") +
                       (known.empty() ? "" : " The axes are: " + text::join(known, ", ") + "."));
    }
  }

  void check() {
    check_overrides();
    // Counting comes first, since it takes no time where there are far too many cases to check.
    for (const Config& config : configs) {
      check_swept(config);
      const auto count = count_cases(config, max_cases - size);
      if (count > max_cases - size) {
        throw InputError(config.document->locate({config.source})[0] +
                         ": this takes the sweep past the limit of 10 million cases. Narrow a range, or use "
                         "larger steps.");
      }
      size += count;
    }
    if (size == 0 && !overrides.empty())
      throw InputError("with these --axis values, no combination of the axes meets \"where\" on " + device +
                       ".");
    if (size == 0) {
      throw InputError("there is nothing to run on " + device + ": every \"where\" asks for -d " +
                       (device == "cpu" ? "cuda." : "cpu."));
    }
    for (const Config& config : configs) Expansion::check(config);
  }
};

Sweep::Sweep(const Sources& sources) {
  if (sources.files.empty() && sources.inline_call.empty()) {
    throw InputError(
        "there is nothing to run. Give a config with -c FILE, or one call with --op NAME ARG...");
  }
  if (std::ranges::count(sources.files, "-") > 1)
    throw InputError("-c -: standard input can be read only once.");
  auto all = std::make_shared<Configs>(sources);
  for (const auto& text : sources.axis_overrides) all->overrides.push_back(parse_axis_override(text));
  for (const auto& file : sources.files) all->add_file(file);
  if (!sources.inline_call.empty())
    all->add({"--op", inline_config(sources.inline_call, all->overrides)}, {});
  for (const auto& flag : sources.variants) all->add_variant(flag);
  all->check();
  configs_ = std::move(all);
}

std::uint64_t Sweep::size() const { return configs_->size; }

bool Sweep::has_variants() const {
  return std::ranges::any_of(configs_->configs,
                             [](const Config& config) { return !config.variants.empty(); });
}

bool Sweep::has_settings() const {
  const auto gives_some = [](const auto& part) { return part.settings.has_value(); };
  return !configs_->swept.names().empty() ||
         std::ranges::any_of(configs_->configs, [&](const Config& config) {
           return gives_some(config) || std::ranges::any_of(config.variants, gives_some);
         });
}

bool Sources::has_problems() const {
  return std::ranges::any_of(files, [](const std::string& file) {
    std::error_code absent;
    return is_python_file(file) || std::filesystem::is_directory(file, absent);
  });
}

Cursor Sweep::cases() const {
  struct Progress {
    std::size_t config = 0;
    std::optional<Expansion> expansion;
    std::map<std::string, std::uint64_t>
        next_number;  ///< By operator: ids go on across repeated keys and files.
    KeyMaker keys;
    std::deque<Case> variants;  ///< Of the last baseline, still to be yielded.
  };
  return [all = configs_, at = std::make_shared<Progress>()]() -> std::optional<Case> {
    if (!at->variants.empty()) {
      Case next = std::move(at->variants.front());
      at->variants.pop_front();
      return next;
    }
    for (; at->config < all->configs.size(); ++at->config) {
      const Config& config = all->configs[at->config];
      if (!at->expansion) at->expansion.emplace(config, at->next_number[config.op_name]);
      if (at->expansion->advance()) {
        Case next = at->expansion->take();
        next.key = at->keys.next(next.op_name, next.config, next.settings);
        for (std::size_t i = 0; i < config.variants.size(); ++i)
          at->variants.push_back(at->expansion->variant_of(next, i));
        return next;
      }
      at->next_number[config.op_name] = at->expansion->next_number();
      at->expansion.reset();
    }
    return std::nullopt;
  };
}

}  // namespace opbench::spec
