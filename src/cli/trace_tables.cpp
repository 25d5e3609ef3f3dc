// opbench trace info, summary and compare.
#include <iostream>
#include <memory>

#include "cli/table_flags.h"
#include "cli/trace_flags.h"
#include "trace/tables/summary.h"

namespace opbench::cli {

void add_trace_tables(CLI::App& parent) {
  const auto add = [&](const char* name, const char* description,
                       void (*action)(std::ostream&, const trace::TableRequest&)) {
    auto flags = std::make_shared<trace::TableRequest>();
    CLI::App& command = *parent.add_subcommand(name, description);
    const bool two = action == trace::write_side_by_side;
    command.add_option(two ? "A" : "TRACE", flags->path, "A trace, an archive or a folder")->required();
    if (two) command.add_option("B", flags->other_path, "The trace to set beside it")->required();
    if (action != trace::write_info) {
      auto* by = command.add_option("--by", flags->by, "What to group by")
                     ->check(CLI::IsMember(trace::table_names()))
                     ->capture_default_str();
      auto* sort = add_sort_flag(command, flags->order);
      add_filter_flag(command, flags->order);
      command.add_flag("--all", flags->all, "Print every table")->excludes(by, sort)->excludes("--filter");
      command.add_flag("--shapes,--by-shape", flags->shapes, "Keep an operator's input shapes apart");
      command.add_option("--top", flags->order.top, "Print only the first N rows of each table")
          ->type_name("N")
          ->check(at_least_one());
    }
    add_load_flags(command, flags->load);
    add_format_flag(command, flags->format);
    on_run(command, [flags, action] {
      action(std::cout, *flags);
      return Exit::ok;
    });
  };
  add("info", "Say what a trace holds", trace::write_info);
  add("summary", "Show where a trace's time goes", trace::write_summary);
  add("compare", "Set two traces side by side", trace::write_side_by_side);
}

}  // namespace opbench::cli
