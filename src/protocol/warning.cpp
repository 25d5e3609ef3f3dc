#include "protocol/warning.h"

#include "text/strings.h"

namespace opbench::protocol {
namespace {

constexpr std::string_view backward_prefix = "backward ";

}  // namespace

Warning::Warning(ListedTopic topic, std::string_view seen, std::string_view remedy) {
  if (remedy.empty()) remedy = topic.remedy;
  text_ = text::concat(topic.name, ": ", seen, remedy.empty() ? "" : "; ", remedy);
}

Warning Warning::of_backward() const { return Warning(text::concat(backward_prefix, text_)); }

Warning Warning::advising(std::string_view remedy) const {
  return Warning(text::concat(text_.substr(0, text_.rfind("; ")), "; ", remedy));
}

Pass Warning::pass() const { return text_.starts_with(backward_prefix) ? Pass::backward : Pass::forward; }

std::string Warning::topic_name() const {
  return heading().substr(pass() == Pass::backward ? backward_prefix.size() : 0);
}

Severity Warning::severity() const {
  const Topic* const topic = find_topic(topic_name());
  return topic ? topic->severity : Severity::caveat;
}

}  // namespace opbench::protocol
