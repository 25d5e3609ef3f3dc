// opbench trace, and its subcommands that write a file: link, extract and graph.
#include <spdlog/spdlog.h>

#include <filesystem>
#include <iostream>
#include <memory>

#include "cli/trace_flags.h"
#include "os/output.h"
#include "trace/calls/extract.h"
#include "trace/calls/graph.h"
#include "trace/link/link.h"
#include "trace/tables/tables.h"

namespace opbench::cli {
namespace {

struct TraceFileFlags {
  std::string execution_trace, kineto_trace, output, step = "all";
  trace::LoadOptions load;
  trace::LinkOptions link;
  trace::ExtractOptions extract;
  report::Format format = report::Format::table;

  /// To the file of -o, or else to standard output. `kind` and `mark` are those of os::FileMark.
  void write(const char* kind, const char* mark, const std::function<void(std::ostream&)>& content) const {
    if (prints_content()) return content(std::cout);
    for (const std::string& input : {execution_trace, kineto_trace}) os::protect_input(input);
    os::Output file(output, {kind, mark});
    content(file.stream());
    file.commit();
  }

  bool prints_content() const { return output.empty() || output == "-"; }

  trace::ExecutionTrace load_nodes() const {
    try {
      return trace::load_execution_trace(execution_trace, load);
    } catch (const trace::WrongKind& error) {
      if (kineto_trace.empty()) throw;
      throw InputError(std::string(error.what()) +
                       ". Are the arguments swapped? The execution trace comes first");
    }
  }

  trace::Link link_to(const trace::ExecutionTrace& nodes, const trace::Timeline& timeline) const {
    trace::Link found = trace::link(nodes, timeline, link);
    for (const std::string& warning : found.warnings) load.warn(warning);
    return found;
  }
};

Exit trace_link(TraceFileFlags& flags) {
  // A folder or an archive may hold both.
  if (flags.kineto_trace.empty()) flags.kineto_trace = flags.execution_trace;
  flags.load.keep_json = !flags.output.empty();
  const trace::ExecutionTrace nodes = flags.load_nodes();
  const trace::Timeline timeline = trace::load_kineto_trace(flags.kineto_trace, flags.load);
  const trace::Link link = flags.link_to(nodes, timeline);
  if (!flags.output.empty())
    flags.write("a linked trace", R"("exclusive_dur")",
                [&](std::ostream& out) { trace::write_linked(out, nodes, timeline, link); });
  report::write_record(
      flags.output == "-" ? std::cerr : std::cout,
      {{{"ops", "operators"},
        {"matched", "matched"},
        {"match_rate", "match rate", report::Unit::fraction},
        {"method", "matched by"},
        {"occurrence", "occurrence"},
        {"occurrences", "out of"},
        {"gpu_events", "GPU events"},
        {"gpu_events_linked", "under a node"}},
       {{link.ops, link.matched,
         link.ops > 0 ? report::Cell(static_cast<double>(link.matched) / static_cast<double>(link.ops))
                      : report::Cell(),
         std::string(link.by_ids ? "record function id" : "name sequence"), link.occurrence, link.occurrences,
         link.gpu_events, std::ssize(link.gpu_owners)}}},
      flags.format);
  return Exit::ok;
}

Exit trace_extract(TraceFileFlags& flags) {
  if (flags.extract.top && flags.kineto_trace.empty())
    throw InputError("--top needs the times of a Kineto trace. Give it after the execution trace");
  const trace::ExecutionTrace nodes = flags.load_nodes();
  const trace::Step step = trace::choose_step(nodes, flags.step);
  if (!flags.kineto_trace.empty()) {
    const trace::Timeline timeline = trace::load_kineto_trace(flags.kineto_trace, flags.load);
    flags.extract.costs = trace::node_costs(timeline, flags.link_to(nodes, timeline));
  }
  const trace::Extract result = trace::extract(nodes, step, flags.extract);
  for (const std::string& warning : result.warnings) flags.load.warn(warning);
  flags.write("an extracted config", trace::extract_mark, [&](std::ostream& out) { out << result.config; });
  const std::int64_t steps =
      flags.step == "all" ? std::max<std::int64_t>(std::ssize(trace::steps_of(nodes)), 1) : 1;
  report::write_record(
      flags.prints_content() ? std::cerr : std::cout,
      {{{"steps", "steps counted"},
        {"ops", "top-level calls"},
        {"covered", "covered"},
        {"cases", "cases"},
        {"time_share", result.cost_share ? "share of the time" : "", report::Unit::fraction}},
       {{steps, result.ops, result.covered, result.cases, trace::optional_cell(result.cost_share)}}},
      flags.format);
  return Exit::ok;
}

Exit trace_graph(TraceFileFlags& flags) {
  const trace::ExecutionTrace nodes = flags.load_nodes();
  const std::string dot = trace::graph(nodes, trace::choose_step(nodes, flags.step));
  flags.write("a graph", "digraph ", [&](std::ostream& out) { out << dot; });
  return Exit::ok;
}

}  // namespace

void add_trace(CLI::App& program) {
  CLI::App& parent = *program.add_subcommand("trace", "Read PyTorch's execution traces and Kineto traces");
  parent.require_subcommand(1);
  add_trace_tables(parent);

  const auto add = [&](const char* name, const char* description, const char* output,
                       Exit (*action)(TraceFileFlags&)) {
    auto flags = std::make_shared<TraceFileFlags>();
    CLI::App* command = parent.add_subcommand(name, description);
    command->add_option("ET", flags->execution_trace, "An execution trace, an archive or a folder")
        ->required();
    command->add_option("-o,--output", flags->output, output);
    add_load_flags(*command, flags->load);
    if (action != trace_link) add_step_flag(*command, flags->step);
    if (action != trace_graph) {
      command->add_option("KINETO,--kineto", flags->kineto_trace, "The Kineto trace of the same run");
      command
          ->add_option("--occurrence", flags->link.occurrence,
                       "Which of several matching steps to take times from")
          ->check(at_least_one());
      command->add_flag("--force", flags->link.force, "Link even traces that look unrelated");
      add_format_flag(*command, flags->format);
    }
    on_run(*command, [flags, action] { return action(*flags); });
    return std::pair(command, flags.get());
  };
  add("link", "Join an execution trace to its Kineto trace", "Where to write Chakra's linked JSON",
      trace_link);
  const auto [extract, flags] = add("extract", "Write a config of a trace's distinct calls",
                                    "The config. Default: standard output", trace_extract);
  extract->add_option("--top", flags->extract.top, "Keep only the N costliest cases")->check(at_least_one());
  extract->add_option("-d,--device", flags->extract.device, "Where the config will run")
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->capture_default_str();
  extract->add_flag("--custom-ops", flags->extract.custom_ops, "Keep operators that need --load");
  add("graph", "Write a trace's data flow as Graphviz DOT", "The DOT file. Default: standard output",
      trace_graph);
}

}  // namespace opbench::cli
