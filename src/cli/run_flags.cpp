#include <fmt/format.h>
#include <sched.h>
#include <spdlog/spdlog.h>

#include "cli/run.h"
#include "text/strings.h"

namespace opbench::cli {
namespace {

template <typename Number>
Number number_from(const std::string& flag, std::string_view text, Number least, Number most) {
  if (const auto value = text::to_number<Number>(text); value && *value >= least && *value <= most)
    return *value;
  throw InputError(fmt::format("{} needs a {} from {} to {}, not \"{}\"", flag,
                               std::is_integral_v<Number> ? "whole number" : "number", least, most, text));
}

CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& type,
                        const std::function<void(const std::string&)>& take, const std::string& help) {
  // As in PARAM, the last of a repeated flag counts, so that a wrapper's flags can be overridden.
  return command.add_option_function<std::string>(name, take, help)->type_name(type)->take_last();
}

template <typename Number, typename Field>
CLI::Option* add_number(CLI::App& command, const std::string& name, Field& field, Number least, Number most,
                        const std::string& help) {
  const auto take = [=, &field](const std::string& text) { field = number_from(name, text, least, most); };
  return add_parsed(command, name, std::is_integral_v<Number> ? "N" : "SECONDS", take, help);
}

template <typename Enum>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Enum& field, const std::string& help) {
  const auto take = [name, &field](const std::string& text) {
    try {
      field = named<Enum>(text::lower(text));
    } catch (const InputError& error) {
      throw InputError(name + ": " + error.what());
    }
  };
  return add_parsed(command, name, text::join(names_of(field), "|"), take,
                    help + " [" + name_of(field) + "]");
}

/// "0-3,8", as taskset reads it.
std::vector<int> cpu_list(const std::string& text) {
  std::vector<int> cpus;
  for (const std::string_view part : text::split(text, ',')) {
    const auto dash = part.find('-');
    const int first = number_from("--pin", part.substr(0, dash), 0, CPU_SETSIZE - 1);
    const int last = number_from("--pin", part.substr(dash + 1), first, CPU_SETSIZE - 1);
    for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

void add_destination_flags(CLI::App& command, sweep::Destination& to) {
  command.option_defaults()->group("Results");
  auto* prefix = command
                     .add_option("-o,--output-prefix", to.prefix,
                                 "Write the results to PREFIX_PID_TIME.json [benchmark_result]")
                     ->type_name("PREFIX");
  const auto name_file = [&to](const std::string& path) {
    if (path.empty()) throw InputError("the result file's name is empty");
    to.file = path;
  };
  auto* output =
      add_parsed(command, "--output", "FILE", name_file, "Write the results to this file")->excludes(prefix);
  auto* append =
      command.add_flag("-a,--append", to.append, "Add to --output, or to the newest file with the prefix");
  auto* force = command.add_flag("--force", to.force, "Replace files that exist");
  const auto resume_file = [&to, name_file](const std::string& path) {
    name_file(path);
    to.resume = true;
  };
  auto* resume = add_parsed(command, "--resume", "FILE", resume_file,
                            "Go on with a sweep: run only the cases that this file lacks, and add them");
  resume->excludes(prefix, output, append);
  append->excludes(force);
  command.add_flag("--retry-failed", to.retry_failed, "With --resume, run the failures again too")
      ->needs(resume);
}

}  // namespace

void add_source_flags(CLI::App& command, spec::Sources& sources) {
  command.option_defaults()->group("Cases");
  add_repeated(command, "-c,--config", sources.files,
               "A config's file, or the name of a shipped one; - is standard input. May be repeated")
      ->type_name("FILE");
  add_repeated(command, "--op", sources.inline_call,
               "One call with no file: torch.mm 'float32[64,64]' 'float32[64,64]'")
      ->type_name("NAME ARG...");
  add_repeated(command, "--axis", sources.axis_overrides, "Replace an axis's values. May be repeated")
      ->type_name("NAME=V1,V2");
  add_repeated(command, "--variant", sources.variants,
               "Another operator for the same arguments. May be repeated")
      ->type_name("[NAME=]OP");
  add_repeated(command, "--set", sources.settings,
               "Sweep a setting, as threads=1,2 or autocast=off,bfloat16. May be repeated")
      ->type_name("NAME=V1,V2");
  const auto compile = [&sources](const std::string& mode) { sources.settings.push_back("compile=" + mode); };
  add_parsed(command, "--compile", "MODE", compile, "Wrap each case in torch.compile, in this mode")
      ->expected(0, 1)
      ->default_str("default");
  command.add_flag_callback(
             "--pt2-model", [compile] { compile("default"); }, "PARAM's name for --compile")
      ->excludes("--compile");
}

void add_selection_flags(CLI::App& command, sweep::Selection& selection) {
  command.option_defaults()->group("Cases");
  command.add_option("-r,--resume-id", selection.first_id, "Start at this case")->type_name("ID");
  command.add_option("-s,--stop_id,--stop-id", selection.stop_id, "Stop before this case")->type_name("ID");
  command.add_option("--filter", selection.filter, "Only cases whose id, arguments or AXIS=VALUE match")
      ->type_name("REGEX");
  add_parsed(
      command, "--shard", "I/N", [&](const auto& text) { selection.shard = sweep::Shard::parse(text); },
      "Only this share of the cases; I counts from 0");
}

void add_pytorch_flags(CLI::App& command, client::WorkerOptions& worker) {
  command
      .add_option("--python", worker.python, "Use this Python's PyTorch; its worker is built on first use")
      ->type_name("PATH");
  command.add_option("--worker", worker.program, "The opbench-worker to use [the one beside opbench]")
      ->type_name("PATH");
}

void add_worker_flags(CLI::App& command, client::WorkerOptions& worker) {
  auto& setup = worker.setup;
  command.option_defaults()->group("Worker");
  command.add_option("-d,--device", setup.device, "cpu, cuda or cuda:N; hip and rocm mean cuda [cpu]")
      ->type_name("DEVICE")
      ->take_last();
  add_number(command, "--threads", setup.threads, 1, 4096, "Threads that an operator may use [1]");
  add_parsed(
      command, "--pin", "CPUS", [&](const auto& text) { setup.pin = cpu_list(text); },
      "Run on these CPUs, as 0-3,8");
  add_repeated(command, "--load", setup.libraries, "A library or a Python file of operators. May be repeated")
      ->type_name("LIB.so|FILE.py");
  add_number(command, "--timeout", worker.timeout, 1e-3, 1e9, "Give up on a case after this long");
  add_pytorch_flags(command, worker);
  add_choice(command, "--malloc", setup.malloc, "Keep freed memory, or page outputs in as any program does");
  command.add_flag("--tf32", setup.tf32, "Let float32 matmuls and convolutions use TF32 on a GPU");
  command.add_flag("--autotune", setup.autotune, "Let cuDNN or MIOpen try algorithms and keep the fastest");
  add_choice(command, "--flush", setup.flush, "Evict a GPU's cache by reading a buffer, or by writing it");
  const auto set_flush = [&](const auto& text) {
    setup.flush_bytes = number_from<std::int64_t>("--flush-size", text, 1, 1 << 20) << 20;
  };
  add_parsed(command, "--flush-size", "MIB", set_flush,
             "A GPU's flush buffer [twice its cache, at least 256]");
}

void add_settings_flags(CLI::App& command, protocol::Settings& settings) {
  constexpr std::int64_t none = 0, most = 100'000'000;
  command.option_defaults()->group("Sampling");
  add_number(command, "-w,--warmup", settings.warmup, none, most, "Warm-up samples [until steady]");
  add_number(command, "-i,--iteration", settings.iteration, none, most,
             "Samples [until the median is known to 1%]");
  add_number(
      command, "--max-time", settings.max_time, 1e-3, 1e6,
      fmt::format("The time to spend on a case, unless -w and -i fix the counts [{}]", settings.max_time));
  command.add_flag("-b,--backward", settings.backward, "Time the backward pass too");
  auto* no_grad = command.add_flag("--no-grad", settings.no_grad, "Build no autograd graph, as in inference");
  no_grad->excludes("--backward");
  add_choice(command, "--exec-mode", settings.exec_mode,
             "A sample is one call, the mean of a block of calls, or one call among back-to-back ones");
  auto* cache = add_choice(command, "--cache", settings.cache,
                           "Whether discrete mode evicts the inputs from the cache before each call");
  const auto keep_cache = [&](const std::string& text) {
    if (text != "on" && text != "off") throw InputError("--cuda-l2-cache is on or off, not \"" + text + '"');
    settings.cache = text == "on" ? protocol::Cache::warm : protocol::Cache::cold;
  };
  add_parsed(command, "--cuda-l2-cache", "on|off", keep_cache,
             "PARAM's name: on is --cache warm; off, or alone, is cold")
      ->expected(0, 1)
      ->default_str("off")
      ->excludes(cache);
  const auto rotate = [&](const std::string& text) {
    settings.rotate = text == "auto" ? 0 : number_from<std::int64_t>("--rotate", text, 1, 1'000'000);
  };
  add_parsed(command, "--rotate", "N", rotate,
             "Take N input sets in turn, for cold data; alone, enough to overflow the cache")
      ->expected(0, 1)
      ->default_str("auto");
  command.add_flag("--cuda-graph", settings.cuda_graph,
                   "Capture the call in a CUDA graph, and time its replays");
  add_choice(command, "--metric", settings.metric, "The clock that summaries and verdicts use on a GPU");
  add_number(command, "--seed", settings.seed, std::uint64_t{0}, UINT64_MAX, "The seed of the inputs [0]");
  settings.same_values = false;
  command.add_flag("--same-values", settings.same_values, "Give every call the first call's values");
  add_number(command, "--draw", settings.draw, std::uint64_t{0}, UINT64_MAX,
             "Give every call input draw N, as named by a failed --check");
  add_choice(command, "--distribution", settings.distribution,
             "The values of floating tensors that have no fill");
}

void check_settings(const CLI::App& command, const protocol::Settings& settings,
                    const protocol::WorkerSetup& setup) {
  sweep::refuse_contradictions(settings, setup,
                               [&](const std::string& flag) { return was_given(command, flag); });
}

std::shared_ptr<RunFlags> add_run_flags(CLI::App& command) {
  const auto flags = std::make_shared<RunFlags>();
  auto& options = flags->options;
  flags->command = &command;
  add_selection_flags(command, options.selection);
  add_settings_flags(command, options.settings);
  add_number(command, "--repeat", options.repeats, 1, 10'000, "Measure each case in N fresh workers [1]");
  add_worker_flags(command, options.worker);
  const auto set_devices = [&options](const std::string& text) {
    options.devices = text::split(text, ',');
    options.worker.setup.device = text == "all" ? "cuda" : options.devices.front();
  };
  add_parsed(command, "--devices", "LIST", set_devices, "Share the cases among cuda:0,cuda:1, or all")
      ->excludes("--device");
  add_destination_flags(command, options.destination);
  add_environment_flag(command, "--tag", options.tags,
                       "Note this in the header, as commit=1a2b3c. May be repeated");
  add_format_flag(command, flags->format);
  command.option_defaults()->group("Checks");
  flags->follow_up_makers.push_back(add_check_flags(command));
  command.option_defaults()->group("Profiling");
  flags->follow_up_makers.push_back(add_profile_flags(command));
  command.option_defaults()->group("OPTIONS");
  return flags;
}

}  // namespace opbench::cli
