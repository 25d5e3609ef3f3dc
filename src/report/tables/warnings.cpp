#include "report/tables/warnings.h"

#include <ranges>

#include "report/tables/cell_text.h"
#include "text/strings.h"

namespace opbench::report {

Cell headings_of(const std::vector<protocol::Warning>& warnings) {
  return cell_of(text::join(std::views::transform(warnings, &protocol::Warning::heading), ", "));
}

Cell texts_of(const std::vector<protocol::Warning>& warnings) {
  return cell_of(text::join(std::views::transform(warnings, &protocol::Warning::text), "\n"));
}

void WarningNotes::add(const void* owner, const std::string& name,
                       const std::vector<protocol::Warning>& warnings) {
  for (const protocol::Warning& warning : warnings) {
    std::string topic = warning.heading();
    if (warning.pass() == protocol::Pass::backward) topic.erase(0, topic.find(' ') + 1);
    Note& note = by_topic_[topic];
    if (note.owners.empty()) note = {.severity = warning.severity(), .example = name + ": " + warning.text()};
    note.owners.insert(owner);
  }
}

std::vector<std::string> WarningNotes::lines() const {
  std::vector<std::string> lines;
  using enum protocol::Severity;
  for (const auto& [severity, label] :
       {std::pair{misleading, "Misleading: "}, {caveat, "Caveat: "}, {noise, "Noise: "}}) {
    for (const auto& [topic, note] : by_topic_) {
      if (note.severity != severity) continue;
      const std::size_t others = note.owners.size() - 1;
      lines.push_back(label + note.example + (others > 0 ? text::concat(" (and ", others, " more)") : ""));
    }
  }
  return lines;
}

}  // namespace opbench::report
