#include "trace/read/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <exception>
#include <memory>

namespace opbench::trace {
namespace {

class Archive {
 public:
  explicit Archive(const Member& source) : source_(source) {
    for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                               archive_read_support_filter_xz, archive_read_support_filter_zstd,
                               archive_read_support_format_tar, archive_read_support_format_zip_streamable,
                               archive_read_support_format_raw, archive_read_support_format_empty}) {
      support(handle_.get());
    }
    check(archive_read_open(handle_.get(), this, nullptr, supply, nullptr));
  }

  /// Null after the last.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (status != ARCHIVE_WARN) check(status);
    return status == ARCHIVE_EOF ? nullptr : entry;
  }

  bool has_names() const { return archive_format(handle_.get()) != ARCHIVE_FORMAT_RAW; }

  std::string_view read() {
    const la_ssize_t count = archive_read_data(handle_.get(), block_.data(), block_.size());
    check(count);
    return {block_.data(), static_cast<std::size_t>(count)};
  }

 private:
  static la_ssize_t supply(archive* /*handle*/, void* self, const void** data) {
    auto& reader = *static_cast<Archive*>(self);
    try {
      const std::string_view block = reader.source_.blocks();
      *data = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (...) {
      reader.failure_ = std::current_exception();  // It must not unwind through C.
      return ARCHIVE_FATAL;
    }
  }

  void check(la_ssize_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0) return;
    const char* reason = archive_error_string(handle_.get());
    throw InputError(fmt::format("{}: the archive is damaged: {}", source_.name,
                                 reason != nullptr ? reason : "it is cut short"));
  }

  const Member& source_;
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
  std::string block_ = std::string(1 << 16, '\0');
  std::exception_ptr failure_;
};

}  // namespace

void for_each_entry(const Member& packed, const VisitEntry& visit) {
  Archive archive(packed);
  const Blocks blocks = [&] { return archive.read(); };
  while (archive_entry* entry = archive.next()) {
    if (!archive.has_names()) return visit(std::nullopt, blocks);
    const char* path = archive_entry_pathname(entry);
    visit(archive_entry_filetype(entry) == AE_IFREG && path != nullptr ? path : "", blocks);
  }
}

}  // namespace opbench::trace
