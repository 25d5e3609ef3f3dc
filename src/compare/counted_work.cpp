#include "compare/counted_work.h"

#include "results/peak_rates.h"

namespace opbench::compare {

void CountedWork::warn_of_impossible_rates(const PerSide<spec::Case>& cases, Comparison& row) const {
  if (!row.a_ms || !row.b_ms) return;
  const auto of_side = [&](std::size_t side, double milliseconds) {
    protocol::Measurement timed;
    protocol::PassMeasurement& pass = timed.of(row.pass) = measurement.of(row.pass);
    pass.measure.times[pass.metric] = {milliseconds};
    return results::impossible_rates(timed, cases[side], workers[side], setups[side], settings);
  };
  row.set_warnings(of_side(side_a, *row.a_ms), of_side(side_b, *row.b_ms));
}

}  // namespace opbench::compare
