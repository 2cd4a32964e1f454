// Speaks to ClickHouse over HTTP. It knows none of our tables.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <stop_token>

#include "fleet/rows/columns.h"

namespace corescope {

/// It starts with "http://" or "https://".
bool is_database_address(std::string_view text);

struct DatabaseAccess {
  /// Holds "USER:PASSWORD". Without it, they come from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.
  std::string credentials_file;
  std::string ca_file;  ///< In place of the system's certificates.
};

/// The server cannot be reached, or refuses.
class DatabaseFailure : public Error {
 public:
  using Error::Error;
};

/// It has no such database or table.
class MissingSchema : public DatabaseFailure {
 public:
  using DatabaseFailure::DatabaseFailure;
};

/// Numbers that go with a statement as a table of one column, `key`.
struct KeyTable {
  std::string name;
  std::vector<uint64_t> keys;
};

/// An expression that gives these bytes. Whatever they are, they cannot end it.
std::string sql_text(std::string_view bytes);
/// Throws `UsageError` unless the name needs no escaping between backquotes or quotes.
std::string checked_sql_name(const std::string& name, std::string_view what);

/// Each call throws if the server cannot be reached or refuses. Any thread may use it.
class Database {
 public:
  /// `address` is "http://HOST:PORT/DATABASE". No message ever holds a password.
  Database(const std::string& address, const DatabaseAccess& access, std::stop_token stop = {});
  Database(const Database&) = delete;

  /// Throws if it may hold a secret, and so must not be shown.
  static void check_address(const std::string& address);

  const std::string& address() const { return address_; }
  /// A password would cross the network in the clear.
  bool exposes_password() const { return exposes_password_; }

  void create();
  void execute(const std::string& statement) { send({statement}); }
  void insert(std::string_view table, std::span<const Column> columns, std::string_view rows);

  /// Calls `take_row` until it has read all rows. `settings` are as in a URL: "max_block_size=64".
  void read_rows(const std::string& statement, std::span<const KeyTable> tables, std::string_view settings,
                 const std::function<void(ByteReader&)>& take_row);
  /// The same, while the rows are still arriving, and without holding them all. None may be longer than
  /// `longest_row` bytes.
  void stream_rows(const std::string& statement, std::span<const KeyTable> tables, std::string_view settings,
                   size_t longest_row, const std::function<void(ByteReader&)>& take_row);

  template <class Row>
  std::vector<Row> rows(const std::string& statement, std::span<const KeyTable> tables = {},
                        std::string_view settings = {}) {
    std::vector<Row> all;
    read_rows(statement, tables, settings, [&all](ByteReader& in) { read_value(in, all.emplace_back()); });
    return all;
  }

 private:
  struct Request {
    std::string statement;
    std::string_view body;
    std::span<const KeyTable> tables;
    std::string settings;
    bool is_in_database = true;
    /// If set, it is called as the answer grows, and erases what it has used.
    std::function<void(std::string&)> drain;
  };

  /// One of libcurl's, which keeps its connection.
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  std::string send(const Request& request);
  /// Leaves at most `left` bytes of the answer unread, and returns how many.
  size_t take_rows(std::string_view answer, size_t left,
                   const std::function<void(ByteReader&)>& take_row) const;
  [[noreturn]] void refuse(long status, std::string_view answer) const;
  Handle take_handle();

  std::string address_, server_, name_, user_, password_, ca_file_;
  bool exposes_password_ = false;
  std::stop_token stop_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace corescope
