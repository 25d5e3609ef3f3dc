#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spec/expand/axes.h"
#include "spec/expand/entry.h"
#include "spec/expand/variants.h"
#include "spec/syntax/document.h"

namespace opbench::spec {

enum class Iterator { plain, range, embedding_tables };

/// One item of an operator's "config" list, compiled. It points into its document.
struct Config {
  const Document* document = nullptr;
  const Json* source = nullptr;
  const Json* recorded_step = nullptr;  ///< The note of `trace extract`, which each case echoes.
  std::string op_name;
  std::string directory;
  std::string device = "cpu";  ///< The value of $DEVICE.
  Iterator build_iterator = Iterator::plain, input_iterator = Iterator::plain;
  Axes axes;
  std::optional<JsonExpression> where, settings;
  const SettingSweep* swept =
      nullptr;  ///< The --set flags. They replace `settings`, and a variant's replace them.
  std::vector<VariantEntry> variants;
  std::vector<Entry> builds, inputs;
  std::vector<std::string> origins;  ///< One for each input.

  /// Sets `variables.axes` to one combination, and says whether `where` keeps it. Throws Fault.
  bool select(std::uint64_t combination, Variables& variables) const;
};

/// Every config of a document, in order. Throws InputError.
std::vector<Config> read_configs(const Document& document, std::vector<AxisOverride>& overrides);

}  // namespace opbench::spec
