#include "results/reader.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cstring>
#include <fstream>
#include <unordered_map>

#include "os/output.h"
#include "results/lines.h"
#include "spec/case/key.h"
#include "text/file_kind.h"

namespace opbench::results {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

Json parse_line(const std::string& line) {
  // Copying or printing a value recurses, so a line of nothing but brackets must not get that far.
  constexpr int deepest = 200;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > deepest) throw InputError(fmt::format("values nest more than {} deep", deepest));
  }
  Json value = Json::parse(line);
  if (!value.is_object()) throw InputError("the line is not a JSON object");
  return value;
}

/// Without a limit, a device such as /dev/zero would be read until memory ends.
constexpr std::size_t longest_header = 16 << 20, longest_line = 1 << 30;

/// As std::getline, but it stops once the line is longer than `limit`.
bool read_line(std::istream& file, std::string& line, std::size_t limit) {
  std::array<char, 1 << 16> piece;
  for (line.clear(); line.size() <= limit; file.clear()) {
    file.getline(piece.data(), piece.size());
    line.append(piece.data(), file.gcount() - (file.good() ? 1 : 0));
    if (!file.fail() || file.eof() || file.bad()) return file.good() || (!line.empty() && !file.bad());
  }
  return true;
}

/// The first release told of a follow-up that failed only in a warning, and did not say which it was.
void add_attempts(Row& row, bool warned_of_failure) {
  if (row.repeat > 0 || is_failure(row.status)) return;
  for (const auto& [name, options] : row.header->options.follow_ups) {
    const bool lost = warned_of_failure && !(name == "check" && row.check);
    row.follow_ups[name] = {lost ? State::failed : State::done, options};
  }
  if (mismatched(row)) row.follow_ups["check"].state = State::failed;
}

/// Turns lines into records, and gives PARAM's rows what they lack.
class Scanner {
 public:
  explicit Scanner(const Visitor& visitor) : visitor_(visitor) {}

  bool has_header() const { return header_ != nullptr; }

  std::function<void()> record_of(Json line) {
    if (line.contains("run_options") && !line.contains("op_name")) {
      header_ = std::make_shared<const Header>(header_from(line));
      keys_ = std::make_unique<spec::KeyMaker>();
      return [this] { visit(visitor_.header, header_); };
    }
    if (!header_) throw InputError("it does not begin with a header line, which has \"run_options\"");
    if (!line.contains("op_name"))
      return [this, line = std::move(line)]() mutable { visit(visitor_.other, std::move(line)); };
    const bool predates_attempts = header_->predates("follow_ups") && !line.contains("follow_ups");
    const bool warned = predates_attempts &&
                        to_line(line.value("warnings", Json())).find("\"extra pass:") != std::string::npos;
    Row row = row_from(std::move(line));
    row.header = header_;
    if (predates_attempts) add_attempts(row, warned);
    if (row.subject.key.empty()) complete(row);
    label_event_times(row);
    return [this, row = std::move(row)]() mutable { visit(visitor_.row, std::move(row)); };
  }

 private:
  template <typename Function, typename Record>
  static void visit(const Function& function, Record&& record) {
    if (function) function(std::forward<Record>(record));
  }

  void complete(Row& row) {
    row.subject.key = keys_->next(row.subject.op_name, row.subject.config);
    row.host = header_->sys_info.hostname;
    read_field(header_->line_read["run_options"], "device", row.device);
    if (row.status == Status::ok && row.measurement.forward.samples().empty()) row.status = Status::skipped;
  }

  /// On a GPU, continuous_events keeps device times under "time", unless events could not time the call.
  void label_event_times(Row& row) const {
    using protocol::Clock;
    if (!row.device.starts_with("cuda") ||
        header_->options.settings.exec_mode != protocol::Mode::continuous_events)
      return;
    for (const auto pass : protocol::all_passes) {
      const auto by_host = [&](const protocol::Warning& warning) {
        return warning.pass() == pass &&
               (warning.is("synchronises") || warning.is("other stream") || warning.is("no kernel"));
      };
      if (std::ranges::any_of(row.measurement.warnings, by_host)) continue;
      auto& measured = row.measurement.of(pass);
      for (auto* times : {&measured.warmup.times, &measured.measure.times})
        (*times)[Clock::device] = std::exchange((*times)[Clock::host], {});
      if (measured.metric == Clock::host) measured.metric = Clock::device;
    }
  }

  const Visitor& visitor_;
  std::shared_ptr<const Header> header_;
  std::unique_ptr<spec::KeyMaker> keys_;
};

}  // namespace

bool is_torn(std::string_view last) {
  // After a power cut a file's last blocks may read as zeros.
  if (last.starts_with('\0')) return true;
  last = last.substr(0, last.find('\0'));
  if (!last.starts_with("{\"")) return last == "{";
  try {
    std::ignore = Json::parse(last);
    return false;
  } catch (const Json::parse_error& error) {
    // A fault before the end is other damage, and dropping the line could lose whole rows.
    return error.byte > last.size();
  } catch (const Json::exception&) {
    return false;
  }
}

void scan(const std::filesystem::path& path, const Visitor& visitor) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(file ? EISDIR : errno)));
  Scanner scanner(visitor);
  std::string line;
  const auto limit = [&] { return scanner.has_header() ? longest_line : longest_header; };
  for (std::size_t number = 1; read_line(file, line, limit()); ++number) {
    if (line.size() > limit()) {
      throw InputError(
          fmt::format("{}:{}: this is not a result file: the line is longer than the limit of {} MiB",
                      path.string(), number, limit() >> 20));
    }
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    if (text::trim(line).empty()) continue;
    constexpr std::string_view header_start = "{\"run_options\"";
    const bool in_results = scanner.has_header() || (file.eof() && header_start.starts_with(line)) ||
                            line.starts_with(header_start);
    if (file.eof() && in_results && is_torn(line)) {
      if (!visitor.quiet)
        spdlog::warn("{}:{}: the last line was cut short and is left out", path.string(), number);
      return;
    }
    std::function<void()> deliver;
    try {
      deliver = scanner.record_of(parse_line(line));
    } catch (const std::exception& error) {
      if (in_results) throw InputError(fmt::format("{}:{}: {}", path.string(), number, error.what()));
      std::string more(text::file_head_bytes, '\0');
      more.resize(file.read(more.data(), std::ssize(more)).gcount());
      const auto kind = text::kind_of_file(line.append("\n").append(more), path.string());
      if (kind != text::FileKind::results)
        throw InputError(text::wrong_file(path.string(), "a result file", kind));
      throw InputError(fmt::format("{}:{}: a result file is JSON Lines, with a header first: {}",
                                   path.string(), number, error.what()));
    }
    deliver();
  }
  if (file.bad()) throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
}

File read(const std::filesystem::path& path) {
  os::protect_input(path);
  File file;
  std::unordered_map<std::string, std::size_t> places;
  const auto place_row = [&](Row row) {
    const auto [place, is_new] = places.emplace(identity(row), file.rows.size());
    if (is_new) file.rows.emplace_back();
    file.rows[place->second] = std::move(row);
  };
  scan(path, {.header = [&](const auto& header) { file.headers.push_back(header); },
              .row = place_row,
              .other = [&](Json line) { file.others.push_back(std::move(line)); }});
  if (file.headers.empty()) throw InputError(path.string() + " is empty, and holds no results");
  return file;
}

}  // namespace opbench::results
