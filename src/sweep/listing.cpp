#include "sweep/listing.h"

namespace opbench::sweep {

void list_cases(std::ostream& out, const spec::Sweep& sweep, const Selection& selection,
                report::Format format) {
  const auto next_row = [next = choose(sweep, selection).cases()]() -> std::vector<report::Cell> {
    auto c = next();
    if (!c) return {};
    return {full_id(*c), std::move(c->op_name), std::move(c->id), spec::describe(c->config),
            std::move(c->key)};
  };
  report::write_streamed(out, {{"full_id", "case"}, {"op_name"}, {"id"}, {"arguments", "arguments"}, {"key"}},
                         next_row, format);
}

}  // namespace opbench::sweep
