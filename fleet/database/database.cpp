#include "fleet/database/database.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <fmt/ranges.h>

#include "analysis/reading/inquiry.h"
#include "fleet/database/libcurl.h"
#include "formats/bytes/file.h"
#include "formats/text/patterns.h"
#include "formats/text/printable.h"
#include "formats/text/scanning.h"

namespace corescope {
namespace {

constexpr long kConnectSeconds = 10;
/// A server that is working on an answer sends nothing, just as one that has frozen.
constexpr long kSilentSeconds = 300;
constexpr size_t kLargestAnswer = size_t{3} << 30;

std::string url_escaped(const std::string& text) {
  const std::unique_ptr<char, decltype(Libcurl::free)> escaped(
      libcurl().easy_escape(nullptr, text.data(), static_cast<int>(text.size())), libcurl().free);
  return escaped.get();
}

std::string environment_value(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  const std::string_view text = value != nullptr ? value : "";
  // One that was made of a file, as a Secret of Kubernetes is, has the end of its line.
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

std::pair<std::string, std::string> credentials_in(const std::string& path) {
  constexpr size_t kMostBytes = 4096;
  const File file = File::open_regular(path);
  // What was given for the file's name may be the password itself.
  if (!file) throw Error("cannot read the file of credentials: {}", errno_text(errno));
  const std::string text = file.read_at(0, kMostBytes);
  static const RE2 pattern(R"((?:\xef\xbb\xbf)?\s*([^:\r\n\x00]+):([^\r\n\x00]*)\s*)", RE2::Latin1);
  std::pair<std::string, std::string> credentials;
  if (file.size() > kMostBytes || !full_match(text, pattern, &credentials.first, &credentials.second))
    throw Error("{} holds no credentials; write one line in it, USER:PASSWORD, as UTF-8", printable(path));
  return credentials;
}

struct ArrivingAnswer {
  const std::function<void(std::string&)>& drain;
  std::string text;
  std::exception_ptr failure;  ///< It cannot be thrown through libcurl.
};

size_t take_answer(const char* bytes, size_t /*one*/, size_t count, void* receiver) {
  // A server's refusal is far shorter, and so is never taken for rows.
  constexpr size_t kDrainedFrom = 256 << 10;
  auto& answer = *static_cast<ArrivingAnswer*>(receiver);
  if (answer.text.size() + count > kLargestAnswer) return 0;
  try {
    answer.text.append(bytes, count);
    if (answer.drain && answer.text.size() >= kDrainedFrom) answer.drain(answer.text);
  } catch (...) {
    answer.failure = std::current_exception();
    return 0;
  }
  return count;
}

/// ClickHouse 18 cannot join the rows of a shard that it reads itself with those of another, after FINAL.
std::string reading_settings(std::string_view own) {
  return fmt::format("prefer_localhost_replica=0{}{}", own.empty() ? "" : "&", own);
}

int is_stopped(void* stop, curl_off_t /*a*/, curl_off_t /*b*/, curl_off_t /*c*/, curl_off_t /*d*/) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

}  // namespace

bool is_database_address(std::string_view text) { return partial_match(text, "(?i)^https?://"); }

std::string sql_text(std::string_view bytes) {
  return fmt::format("unhex('{}')", absl::BytesToHexString({bytes.data(), bytes.size()}));
}

std::string checked_sql_name(const std::string& name, std::string_view what) {
  if (!full_match(name, R"(\w[-\w]{0,127})"))
    throw UsageError("{} cannot be called '{}'; use letters, digits, _ and -", what,
                     shortened(printable(name), 60));
  return name;
}

void Database::check_address(const std::string& address) {
  if (address.find_first_of("@?#") != std::string::npos) {
    throw UsageError(
        "a database's address may hold no user, password or query, since others can read a command's "
        "arguments; "
        "set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or use a file of credentials");
  }
}

Database::Database(const std::string& address, const DatabaseAccess& access, std::stop_token stop)
    : address_(address), ca_file_(access.ca_file), stop_(std::move(stop)) {
  check_address(address);
  // A proxy in front of the server may have a path of its own.
  static const RE2 pattern(R"(((?i:https?)://(?:\[[\w:.]+\]|[-\w.]+)(?::\d{1,5})?(?:/[-\w.~]+)*)/([^/]+)/?)");
  if (!full_match(address, pattern, &server_, &name_))
    throw UsageError("cannot read the database's address; write it like http://HOST:8123/DATABASE");
  checked_sql_name(name_, "a database");
  std::tie(user_, password_) =
      access.credentials_file.empty()
          ? std::pair(environment_value("CLICKHOUSE_USER"), environment_value("CLICKHOUSE_PASSWORD"))
          : credentials_in(access.credentials_file);
  exposes_password_ = !password_.empty() &&
                      !partial_match(address, R"((?i)^(https:|http://(localhost|127\.[\d.]+|\[::1\])[:/]))");
  // If it is missing, that is said now, and not taken for a server that may come back.
  libcurl();
}

Database::Handle Database::take_handle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return {libcurl().easy_init(), libcurl().easy_cleanup};
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

void Database::refuse(long status, std::string_view answer) const {
  int code = 0;
  partial_match(answer, R"(^Code: (\d+))", &code);
  constexpr std::array kNoSuchTableOrDatabase = {60, 81};
  constexpr std::array kWrongUserOrPassword = {192, 193, 194, 516};
  // What answers in place of ClickHouse may repeat the request, so only ClickHouse's own words are shown.
  if (std::ranges::count(kWrongUserOrPassword, code) != 0 || (code == 0 && (status == 401 || status == 403)))
    throw DatabaseFailure(
        "{} refuses the user or the password; set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or give a file of "
        "credentials",
        address_);
  if (code == 0)
    throw DatabaseFailure(
        "{} answers with HTTP status {}, and not as ClickHouse does; give its HTTP port, which is usually "
        "8123 or 8443",
        address_, status);
  if (std::ranges::count(kNoSuchTableOrDatabase, code) != 0)
    throw MissingSchema("{} holds no fleet; check the database's name, or ship a recording to it", address_);
  throw DatabaseFailure("{} refuses: {}", address_,
                        shortened(printable(trimmed(take_until(answer, '\n'))), 400));
}

std::string Database::send(const Request& request) {
  const Libcurl& curl = libcurl();
  Handle taken = take_handle();
  CURL* const handle = taken.get();
  curl_mime* const form = curl.mime_init(handle);
  curl_slist* const headers = curl.slist_append(nullptr, "Expect:");
  const absl::Cleanup put_back = [&] {
    curl.easy_reset(handle);
    curl.mime_free(form);
    curl.slist_free_all(headers);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(taken));
  };
  // Without that wait, a failure in the middle of an answer comes with status 200.
  std::string url = fmt::format("{}/?wait_end_of_query={}", server_, request.drain ? 0 : 1);
  if (request.is_in_database) url += "&database=" + name_;
  if (!request.settings.empty()) url += "&" + request.settings;
  for (const KeyTable& table : request.tables) {
    url += fmt::format("&{0}_structure=key+UInt64&{0}_format=RowBinary", table.name);
    curl_mimepart* const part = curl.mime_addpart(form);
    curl.mime_name(part, table.name.c_str());
    curl.mime_filename(part, table.name.c_str());
    curl.mime_data(part, reinterpret_cast<const char*>(table.keys.data()),
                   table.keys.size() * sizeof(uint64_t));
  }
  std::string_view body = request.body;
  if (body.empty() && request.tables.empty()) {
    body = request.statement;
  } else {
    url += "&query=" + url_escaped(request.statement);
  }
  if (request.tables.empty()) {
    curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl.easy_setopt(handle, CURLOPT_POSTFIELDS,
                     body.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  } else {
    curl.easy_setopt(handle, CURLOPT_MIMEPOST, form);
  }
  ArrivingAnswer answer{request.drain};
  std::array<char, CURL_ERROR_SIZE> cause{};
  curl.easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl.easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
  curl.easy_setopt(handle, CURLOPT_USERAGENT, "corescope");
  curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, 256L << 10);
  curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, cause.data());
  curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_answer);
  curl.easy_setopt(handle, CURLOPT_WRITEDATA, &answer);
  curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, is_stopped);
  curl.easy_setopt(handle, CURLOPT_XFERINFODATA, &stop_);
  curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  if (!ca_file_.empty()) curl.easy_setopt(handle, CURLOPT_CAINFO, ca_file_.c_str());
  if (!user_.empty() || !password_.empty()) {
    curl.easy_setopt(handle, CURLOPT_USERNAME, user_.empty() ? "default" : user_.c_str());
    curl.easy_setopt(handle, CURLOPT_PASSWORD, password_.c_str());
  }
  const CURLcode result = curl.easy_perform(handle);
  if (stop_.stop_requested()) throw Cancelled();
  if (answer.failure) std::rethrow_exception(answer.failure);
  if (result == CURLE_WRITE_ERROR)
    throw Refusal(Remedy::select_fewer_hosts, "the answer of {} is larger than 3 GiB", address_);
  if (result != CURLE_OK)
    throw DatabaseFailure("cannot reach {}: {}", address_,
                          printable(cause[0] != 0 ? cause.data() : curl.easy_strerror(result)));
  long status = 0;
  curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) refuse(status, answer.text);
  return std::move(answer.text);
}

void Database::create() {
  send({.statement = fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", name_), .is_in_database = false});
}

void Database::insert(std::string_view table, std::span<const Column> columns, std::string_view rows) {
  if (rows.empty()) return;
  std::vector<std::string_view> names;
  for (const Column& column : columns) names.push_back(column.name);
  // A distributed table would otherwise say yes before a shard has the rows.
  const std::string answer =
      send({fmt::format("INSERT INTO {} (`{}`) FORMAT RowBinary", table, fmt::join(names, "`,`")),
            rows,
            {},
            "insert_distributed_sync=1"});
  if (!answer.empty()) refuse(200, answer);
}

size_t Database::take_rows(std::string_view answer, size_t left,
                           const std::function<void(ByteReader&)>& take_row) const try {
  ByteReader in(answer);
  while (in.remaining() > left) take_row(in);
  return in.remaining();
} catch (const MalformedData& error) {
  // A server that fails after its first rows ends the answer with its reason.
  static const RE2 refusal(R"((Code: \d+[,.] [^\n]*DB::Exception[^\n]*))", RE2::Latin1);
  if (std::string reason; partial_match(answer, refusal, &reason)) refuse(200, reason);
  throw DatabaseFailure(
      "cannot read the answer of {}: {}; check that it is ClickHouse, and that corescope made its tables",
      address_, error.what());
}

void Database::read_rows(const std::string& statement, std::span<const KeyTable> tables,
                         std::string_view settings, const std::function<void(ByteReader&)>& take_row) {
  take_rows(send({statement + " FORMAT RowBinary", {}, tables, reading_settings(settings)}), 0, take_row);
}

void Database::stream_rows(const std::string& statement, std::span<const KeyTable> tables,
                           std::string_view settings, size_t longest_row,
                           const std::function<void(ByteReader&)>& take_row) {
  const auto drain = [&](std::string& text) {
    text.erase(0, text.size() - take_rows(text, longest_row, take_row));
  };
  take_rows(send({statement + " FORMAT RowBinary", {}, tables, reading_settings(settings), true, drain}), 0,
            take_row);
}

}  // namespace corescope
