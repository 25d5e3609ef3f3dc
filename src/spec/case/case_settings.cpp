#include "spec/case/case_settings.h"

#include <algorithm>
#include <vector>

#include "spec/case/field.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {
namespace {

constexpr std::int64_t most_threads = 4096;

/// True or false, also as "on" or "off". Nothing for other text, which may name a mode.
std::optional<bool> as_switch(const Json& value) {
  if (value.is_string()) {
    const std::string word = text::lower(text::trim(as_text(value)));
    if (word == "on" || word == "off") return word == "on";
    if (word != "true" && word != "false" && !number_in(word)) return std::nullopt;
  }
  return as_bool(value);
}

void read_setting(const Json& value, bool& on) { on = as_switch(value) ? *as_switch(value) : as_bool(value); }

void read_setting(const Json& value, int& threads) {
  const auto count = as_integer(value, 1);
  if (count > most_threads)
    throw Fault(value, text::concat("expected at most ", most_threads, " threads, found ", count, "."));
  threads = static_cast<int>(count);
}

void read_setting(const Json& value, Autocast& autocast) {
  if (const auto on = as_switch(value)) {
    autocast = *on ? Autocast::on : Autocast::off;
    return;
  }
  const auto name = as_choice(value, "autocast dtype", {"bfloat16", "float16", "bf16", "fp16", "half"});
  autocast = name.starts_with('b') ? Autocast::bfloat16 : Autocast::float16;
}

void read_setting(const Json& value, Compile& compile) {
  const auto on = as_switch(value);
  const auto mode =
      on ? "default"
         : as_choice(value, "compile mode",
                     {"default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"});
  compile = {.on = on.value_or(true), .mode = std::string(mode == "default" ? "" : mode)};
}

const Names attention_names{"auto", "math", "flash", "efficient", "cudnn"};

void read_setting(const Json& value, Attention& attention) {
  // PyTorch's own names are FLASH_ATTENTION and the like.
  std::string word = text::lower(as_text(value));
  word = word.substr(0, word.rfind("_attention"));
  const auto* found = std::ranges::find(attention_names, word);
  if (found == attention_names.end())
    found = std::ranges::find(attention_names, as_choice(value, "attention backend", attention_names));
  attention = static_cast<Attention>(found - attention_names.begin());
}

Json written(bool on) { return on; }
Json written(int count) { return count; }
Json written(const Compile& compile) { return compile.mode.empty() ? Json(compile.on) : Json(compile.mode); }
Json written(Attention attention) { return attention_names.begin()[static_cast<int>(attention)]; }

Json written(Autocast autocast) {
  if (autocast == Autocast::off || autocast == Autocast::on) return autocast == Autocast::on;
  return autocast == Autocast::bfloat16 ? "bfloat16" : "float16";
}

}  // namespace

void to_json(Json& json, const CaseSettings& settings) {
  json = Json::object();
  for_each_setting([&](const char* name, auto member) {
    if (const auto& value = settings.*member) json[name] = written(*value);
  });
}

void from_json(const Json& json, CaseSettings& settings) {
  std::vector<std::string> names;
  for_each_setting([&](const char* name, auto member) {
    names.emplace_back(name);
    const Json* value = find_field(json, name);
    if (value != nullptr && !value->is_null()) read_setting(*value, (settings.*member).emplace());
  });
  for (const auto& [name, value] : as_object(json)) {
    if (std::ranges::count(names, name) > 0 || is_note(name)) continue;
    throw Fault(value, "unknown setting " + shown(name) + "." + text::did_you_mean(name, names) +
                           " The settings are: " + text::join(names, ", ") + ".");
  }
}

void check_device(const CaseSettings& settings, const std::string& device_type) {
  // Switching off what the device never does is allowed where off is also the default.
  CaseSettings idle;
  if (device_type == "cpu") {
    if (settings.tf32 == true) idle.tf32 = true;
    idle.cudnn = settings.cudnn;
    if (settings.sdpa == Attention::efficient || settings.sdpa == Attention::cudnn) idle.sdpa = settings.sdpa;
  } else {
    idle.mkldnn = settings.mkldnn;
    if (settings.flush_denormal == true) idle.flush_denormal = true;
  }
  if (idle.empty()) return;
  throw InputError(
      text::concat("the setting ", describe(idle), " cannot take effect on a ",
                   device_type == "cpu" ? "CPU. Leave it out, or add -d cuda" : "GPU. Leave it out"));
}

std::string describe(const CaseSettings& settings) {
  std::vector<std::string> pairs;
  const Json given = settings;
  for (const auto& [name, value] : as_object(given))
    pairs.push_back(name + '=' + (value.is_string() ? as_text(value) : to_line(value)));
  return text::join(pairs, " ");
}

}  // namespace opbench::spec
