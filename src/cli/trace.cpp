// opbench trace, and its subcommands that write a file: link, extract and graph.
#include <iostream>
#include <memory>

#include "cli/run.h"
#include "cli/trace_flags.h"
#include "os/output.h"
#include "trace/calls/graph.h"
#include "trace/extract/extract.h"
#include "trace/extract/worker_schemas.h"

namespace opbench::cli {
namespace {

struct TraceFileFlags {
  trace::RecordingSource source;
  std::string output;
  trace::ExtractOptions extract;  ///< Its step is also the graph's.
  client::WorkerOptions worker;
  report::Format format = report::Format::table;

  bool prints_content() const { return output.empty() || output == "-"; }
  std::ostream& summary_stream() const { return prints_content() ? std::cerr : std::cout; }

  /// To the file of -o, or else to standard output.
  void write(const os::FileMark& kind, const std::function<void(std::ostream&)>& content) const {
    if (prints_content()) return content(std::cout);
    for (const std::string& input : {source.path, source.kineto_path}) os::protect_input(input);
    os::Output file(output, kind);
    content(file.stream());
    file.commit();
  }
};

Exit trace_link(TraceFileFlags& flags) {
  flags.source.load.keep_json = !flags.output.empty();
  const trace::Recording linked = trace::load_linked(flags.source);
  if (!flags.output.empty()) {
    flags.write({"a linked trace", R"("exclusive_dur")"}, [&](std::ostream& out) {
      trace::write_linked(out, linked.nodes, linked.timeline.value(), linked.link);
    });
  }
  report::write_record(flags.output == "-" ? std::cerr : std::cout, trace::link_table(linked.link),
                       flags.format);
  return Exit::ok;
}

Exit trace_extract(TraceFileFlags& flags) {
  const trace::Extract result = trace::extract(
      trace::load_recording(flags.source, trace::schemas_of_worker(flags.worker)), flags.extract);
  for (const std::string& warning : result.warnings) flags.source.load.warn(warning);
  flags.write({"an extracted config", trace::extract_mark}, [&](std::ostream& out) { out << result.config; });
  trace::write_extract_summary(flags.summary_stream(), result, flags.format);
  return Exit::ok;
}

Exit trace_graph(TraceFileFlags& flags) {
  const trace::ExecutionTrace nodes = trace::load_execution_trace(flags.source.path, flags.source.load);
  const std::string dot = trace::graph(nodes, trace::choose_step(nodes, flags.extract.step));
  flags.write({"a graph", "digraph "}, [&](std::ostream& out) { out << dot; });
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
    command
        ->add_option("ET", flags->source.path,
                     action == trace_extract
                         ? "An execution trace or a Kineto trace with shapes; an archive or a folder"
                         : "An execution trace, an archive or a folder")
        ->required();
    command->add_option("-o,--output", flags->output, output)->type_name("FILE");
    add_load_flags(*command, flags->source.load);
    if (action != trace_link) add_step_flag(*command, flags->extract.step);
    if (action != trace_graph) {
      command->add_option("KINETO,--kineto", flags->source.kineto_path, "The Kineto trace of the same run")
          ->type_name("FILE");
      add_occurrence_flag(*command, flags->source.link);
      command->add_flag("--force", flags->source.link.force, "Link even traces that look unrelated");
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
  add_repeated(*extract, "--load", flags->worker.setup.libraries,
               "A library that has a Kineto trace's custom operators. May be repeated")
      ->type_name("LIB.so");
  add_pytorch_flags(*extract, flags->worker);
  extract->get_option("--worker")->description("The worker whose overloads a Kineto trace is matched to");
  add("graph", "Write a trace's data flow as Graphviz DOT", "The DOT file. Default: standard output",
      trace_graph);
}

}  // namespace opbench::cli
