#include "results/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "text/plural.h"

namespace opbench::results {

OPBENCH_JSON_FIELDS(RunOptions, environment, devices, repeat, shard, timeout, command, cases, sweep_hash,
                    follow_ups, tags)
OPBENCH_JSON_FIELDS(SystemInfo, hostname, pid, os, cpu, cpu_count, cache_bytes, memory_bytes, threads, device,
                    device_name, device_facts, libtorch_version, libtorch_build, libraries, opbench_version,
                    opbench_commit, worker_commit)

namespace {

/// The options that say which cases run, where and for how long, and not what a sample is. Libraries are
/// compared by their bytes, and each row records its own follow-ups.
const std::set<std::string> harmless_options{"devices", "repeat",     "shard",     "timeout",    "command",
                                             "cases",   "sweep_hash", "libraries", "follow_ups", "tags"};

Json flattened(const RunOptions& options) {
  Json flat = options.setup;
  flat.update(options.settings);
  flat["cache"] = options.settings.cache_state();
  flat["same_values"] = !options.settings.new_values();
  flat.update(options);
  return flat;
}

std::string shown(const Json& object, const std::string& name) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return "unset";
  return found->is_string() ? found->get<std::string>() : to_line(*found);
}

/// The first release recorded its follow-ups only as flags of its command.
Json follow_ups_in(const std::vector<std::string>& command) {
  Json found = Json::object();
  for (const std::string& word : command) {
    const std::string flag = word.substr(0, word.find('='));
    if (flag == "--check" || flag == "--dump" || flag == "--roofline" || flag == "replay")
      found.emplace(flag.substr(flag.rfind('-') + 1), Json::object());
    if (flag == "--rtol" || flag == "--atol")
      found["check"][flag.substr(2)] = std::strtod(word.substr(word.find('=') + 1).c_str(), nullptr);
    if (flag == "--profile-memory") found["replay"]["memory"] = true;
  }
  return found;
}

/// Adds what older releases did and did not write down.
Json upgraded(Json options) {
  options.emplace("follow_ups", follow_ups_in(options.value("command", std::vector<std::string>())));
  if (options.value("device", "cpu") != "cpu") options.emplace("flush", "write");
  return options;
}

RunOptions options_of_param(const Json& given) {
  RunOptions options{.setup = {.device = shown(given, "device")},
                     .settings = {.cache = protocol::Cache::warm}};
  auto& settings = options.settings;
  // PARAM writes its enums either by value or as "OpExecutionMode.DISCRETE".
  const auto word = [&](const std::string& name) {
    const auto value = text::lower(shown(given, name));
    return value.substr(value.rfind('.') + 1);
  };
  for (const auto mode : {protocol::Mode::continuous, protocol::Mode::continuous_events})
    if (word("op_exec_mode") == name_of(mode) || word("exec_mode") == name_of(mode))
      settings.exec_mode = mode;
  settings.backward = word("pass_type") == "backward";
  settings.cuda_graph = word("cuda_graph") == "true";
  read_field(given, "warmup", settings.warmup);
  read_field(given, "iteration", settings.iteration);
  return options;
}

/// No fact is worth refusing a file for, so one of another type than ours counts as absent.
SystemInfo system_from(const Json& given, bool by_param) {
  SystemInfo system;
  for (const auto& [name, value] : given.items()) {
    try {
      Json::object({{by_param && name == "pytorch_version" ? "libtorch_version" : name, value}})
          .get_to(system);
    } catch (const Json::type_error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return system;
}

/// All that bears on the times of `run`, as far as the header of `other` tells it too.
Json conditions(const Header& run, const Header& other) {
  const RunOptions& options = run.options;
  const bool both_ours = run.format_version && other.format_version;
  Json found = both_ours ? flattened(options) : Json(options.settings);
  for (const auto& name : harmless_options) found.erase(name);
  // Shards that run side by side have different GPUs and CPUs.
  found["device"] = options.setup.device.substr(0, options.setup.device.find(':'));
  found["pin"] =
      both_ours && !options.setup.pin.empty() ? text::counted(options.setup.pin.size(), "CPU") : "unset";
  found.erase("environment");
  if (options.environment && other.options.environment) found.update(*options.environment);
  const SystemInfo &own = run.sys_info, &others = other.sys_info;
  if (own.libraries && others.libraries)
    found["load"] = own.libraries->empty() ? "none" : text::join(Json(*own.libraries), "\n");
  for (const auto& [name, fact] : {std::pair{"device_name", &SystemInfo::device_name},
                                   {"libtorch_version", &SystemInfo::libtorch_version},
                                   {"libtorch_build", &SystemInfo::libtorch_build}})
    if (!(own.*fact).empty() && !(others.*fact).empty()) found[name] = own.*fact;
  return found;
}

/// The first lines at which two long texts part.
std::string parting_lines(const std::string& a, const std::string& b, const char* between) {
  const auto left = text::split(a, '\n'), right = text::split(b, '\n');
  const auto [in_left, in_right] = std::ranges::mismatch(left, right);
  const auto brief = [](auto line, auto end) {
    constexpr std::size_t longest = 80;
    return line == end ? std::string("nothing") : std::string(text::trim(*line).substr(0, longest));
  };
  return brief(in_left, left.end()) + between + brief(in_right, right.end());
}

}  // namespace

bool Header::predates(const char* option) const {
  return !line_read.is_null() && !line_read.at("run_options").contains(option);
}

Json line_of(const Header& header) {
  if (!header.line_read.is_null()) return header.line_read;
  const protocol::Settings& settings = header.options.settings;
  Json options = flattened(header.options);
  // PARAM's names, for the programs that read its files.
  options["pass_type"] = settings.backward ? "backward" : "forward";
  options["op_exec_mode"] = settings.exec_mode;
  options["cuda_l2_cache"] = settings.cache_state() == protocol::Cache::warm;
  for (const char* name : {"warmup", "iteration"}) options.emplace(name, nullptr);
  return {{"run_options", options},
          {"sys_info", header.sys_info},
          {"start_time", header.start_time},
          {"format_version", format_version}};
}

Header header_from(const Json& line) try {
  Header header{.line_read = line};
  read_field(line, "start_time", header.start_time);
  read_field(line, "format_version", header.format_version);
  const Json& given = line.at("run_options");
  const Json system = line.value("sys_info", Json::object());
  if (!given.is_object() || !system.is_object())
    throw InputError("a header's run_options and sys_info must be objects");
  if (header.format_version > format_version) {
    throw InputError(fmt::format("format version {} is newer than the {} that this opbench reads. Upgrade it",
                                 *header.format_version, format_version));
  }
  header.sys_info = system_from(system, !header.format_version);
  if (!header.format_version) {
    header.options = options_of_param(given);
    return header;
  }
  const Json options = upgraded(given);
  options.get_to(header.options);
  options.get_to(header.options.setup);
  options.get_to(header.options.settings);
  return header;
} catch (const Json::exception& error) {
  throw InputError(text::concat("a header has a field of the wrong type: ", error.what()));
}

std::vector<std::string> differences(const Header& a, const Header& b, const char* between) {
  const Json left = conditions(a, b), right = conditions(b, a);
  Json either = left;
  either.update(right);
  std::vector<std::string> found;
  for (const auto& [name, value] : either.items()) {
    if (shown(left, name) != shown(right, name))
      found.push_back(name + ": " + parting_lines(shown(left, name), shown(right, name), between));
  }
  return found;
}

}  // namespace opbench::results
