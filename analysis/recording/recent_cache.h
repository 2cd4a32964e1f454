#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace corescope {

/// Keeps the most recently used values, within a budget of bytes. Any thread may use it.
template <class Key, class Value>
class RecentCache {
 public:
  explicit RecentCache(size_t budget) : budget_(budget) {}

  std::shared_ptr<const Value> find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  void put(const Key& key, std::shared_ptr<const Value> value, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) erase(found->second);
    entries_.push_front({key, std::move(value), bytes});
    places_[key] = entries_.begin();
    bytes_ += bytes;
    while (bytes_ > budget_ && entries_.size() > 1) erase(std::prev(entries_.end()));
  }

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const Value> value;
    size_t bytes = 0;
  };
  using Place = typename std::list<Entry>::iterator;

  void erase(Place place) {
    bytes_ -= place->bytes;
    places_.erase(place->key);
    entries_.erase(place);
  }

  std::mutex mutex_;
  size_t budget_;
  size_t bytes_ = 0;
  std::list<Entry> entries_;
  std::map<Key, Place> places_;
};

}  // namespace corescope
