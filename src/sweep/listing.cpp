#include "sweep/listing.h"

#include "report/tables/cell_text.h"

namespace opbench::sweep {

void list_cases(std::ostream& out, const spec::Sweep& sweep, const Selection& selection,
                report::Format format) {
  const auto next_row = [next = choose(sweep, selection).cases(),
                         among_variants = sweep.has_variants()]() -> std::vector<report::Cell> {
    auto c = next();
    if (!c) return {};
    const std::string variant = c->variant ? c->variant->name : among_variants ? spec::baseline_name : "";
    return {full_id(*c),
            std::move(c->op_name),
            std::move(c->id),
            spec::describe(c->config),
            std::move(c->key),
            report::cell_of(variant),
            report::cell_of(spec::describe(c->settings))};
  };
  const std::vector<report::Column> columns{{"full_id", "case"},
                                            {"op_name"},
                                            {"id"},
                                            {"arguments", "arguments"},
                                            {"key"},
                                            {"variant"},
                                            {"settings", sweep.has_settings() ? "settings" : ""}};
  report::write_streamed(out, columns, next_row, format);
}

}  // namespace opbench::sweep
