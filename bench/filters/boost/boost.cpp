// Boost.Bloom as a contender. Usage: boost LAYOUT integer|uint32|ipv4|ipv6|email KEYS RATE.
// LAYOUT is 32, 64, 32-prefetch or 64-prefetch.
// It prints its size in bytes, then answers each line of standard input:
//   fill ABSENT_KEYS                              -> false positives
//   Lookup|Add POOL PRESENT_OF_2 PASSES BATCH CORES FROM TO -> nanoseconds, hits
// The keys are those of keys.go.
#include <boost/bloom.hpp>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// The same huge pages as every other contender gets.
template <class T> struct huge_pages {
  using value_type = T;
  huge_pages() = default;
  template <class U> huge_pages(const huge_pages<U> &) {}
  T *allocate(std::size_t n) {
    const std::size_t page = 2 << 20, size = (n * sizeof(T) + page - 1) / page * page;
    void *memory = std::aligned_alloc(page, size);
    if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return static_cast<T *>(memory);
  }
  void deallocate(T *memory, std::size_t) { std::free(memory); }
  bool operator==(const huge_pages &) const { return true; }
};

static u64 scramble(u64 i) {
  i *= 0xbf58476d1ce4e5b9;
  i ^= i >> 31;
  i *= 0x94d049bb133111eb;
  return i ^ i >> 29;
}

static u32 scramble32(u64 i) {
  const u32 x = u32(i) * 0x9e3779b1;
  return x ^ x >> 15;
}

// An address of either family, laid out as Go's netip.Addr is. It is smaller than Asio's.
struct address {
  u64 words[2];
  const void *zone;
};

// IPv4 addresses take the single multiplication that Boost gives an integer.
struct address_hash {
  using is_avalanching = std::true_type;
  std::size_t operator()(const address &key) const {
    if (BOOST_LIKELY(key.words[0] == 0 && key.words[1] >> 32 == 0xffff))
      return boost::bloom::detail::mulx64(u32(key.words[1]));
    return boost::hash<std::string_view>()({reinterpret_cast<const char *>(key.words), sizeof key.words});
  }
};

// Boost prefetches its blocks but not its keys, so its loops can wait for those. A caller
// can fetch them ahead. Doing that in the hash covers adds too, which have no callback.
template <class Key, class Hash> struct prefetching {
  using is_avalanching = std::bool_constant<boost::hash_is_avalanching<Hash>::value>;
  std::size_t operator()(const Key &key) const {
    const std::size_t bytes_ahead = 4096;
    __builtin_prefetch(reinterpret_cast<const char *>(&key) + bytes_ahead);
    if constexpr (std::is_same_v<Key, std::string_view>) __builtin_prefetch(key.data() + bytes_ahead);
    return Hash()(key);
  }
};

struct ipv4 : address {};
struct ipv6 : address {};

static void make(u64 &key, u64 i, std::string &) { key = scramble(i); }
static void make(u32 &key, u64 i, std::string &) { key = scramble32(i); }
static void make(ipv4 &key, u64 i, std::string &) { key = {{{0, 0xffffull << 32 | scramble32(i)}}}; }
static void make(ipv6 &key, u64 i, std::string &) { key = {{{0x20010db8ull << 32 | scramble32(~i), scramble(i)}}}; }

static void make(std::string_view &key, u64 i, std::string &arena) {
  static const std::string_view mailboxes[] = {"hr.", "info.", "sales.", "team.", "orders.", "support.", "news.", "accounts."};
  static const std::string_view domains[] = {"@example.com", "@example.org", "@mail.example", "@post.example.net"};
  const u64 start = arena.size(), choice = scramble(i), unique = i * 0x9e3779b97f;
  arena += mailboxes[choice % 8];
  for (int letter = 0; letter < 8; letter++) arena += "abcdefghijklmnopqrstuvwxyz234567"[(unique >> 5 * letter) % 32];
  arena += domains[choice / 8 % 4];
  key = std::string_view(arena).substr(start);
}

template <class Key> struct keys {
  std::vector<Key> all;
  std::string arena;

  template <class Number> void lay_out(u64 count, Number number) {
    all.resize(count);
    arena.clear();
    arena.reserve(count * 40);
    for (u64 i = 0; i < count; i++) make(all[i], number(i), arena);
  }
};

// The timed loops stay in one function, with all that they call inlined. A test checks that.
template <class Filter, class Key>
[[gnu::noinline, gnu::flatten]] u64 work(Filter &f, bool add, u64 batch, const Key *key, const Key *end) {
  u64 hits = 0;
  if (batch == 1 && add)
    for (; key < end; key++) f.insert(*key);
  else if (batch == 1)
    for (; key < end; key++) hits += f.may_contain(*key);
  else
    while (key < end) {
      const Key *stop = key + std::min<u64>(batch, end - key);
      if (add) f.insert(key, stop);
      else f.may_contain(key, stop, [&hits](const Key &, bool hit) { hits += hit; });
      key = stop;
    }
  return hits;
}

template <class Key, class Layout, class Hash> void serve(u64 members, double rate) {
  boost::bloom::filter<Key, 1, Layout, 0, Hash, huge_pages<unsigned char>> f(members, rate);
  std::cout << f.capacity() / 8 << std::endl;
  keys<Key> pool;
  u64 laid_out = -1;
  auto each = [&](bool add, u64 from, u64 to) {
    u64 hits = 0;
    for (; from < to; from += 4096) {
      pool.lay_out(std::min<u64>(4096, to - from), [from](u64 i) { return from + i; });
      hits += work(f, add, 4096, pool.all.data(), pool.all.data() + pool.all.size());
    }
    return hits;
  };
  for (std::string op; std::cin >> op;) {
    u64 size, present_of_2, passes, batch, cores, from, to;
    std::cin >> size;
    if (op == "fill") {
      each(true, 0, members);
      std::cout << each(false, members, members + size) << std::endl;
      continue;
    }
    std::cin >> present_of_2 >> passes >> batch >> cores >> from >> to;
    if (laid_out != present_of_2 || pool.all.size() != size) {
      pool.lay_out(size, [=](u64 i) { return scramble(~i) >> 63 < present_of_2 ? scramble(~i) % members : members + i; });
      laid_out = present_of_2;
    }
    std::vector<u64> hits(cores);
    auto share = [&](u64 core) {
      const Key *first = pool.all.data() + from;
      const Key *begin = first + (to - from) * core / cores, *end = first + (to - from) * (core + 1) / cores;
      for (u64 pass = 0; pass < passes; pass++) hits[core] += work(f, op == "Add", batch, begin, end);
    };
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> others;
    for (u64 core = 1; core < cores; core++) others.emplace_back(share, core);
    share(0);
    for (auto &other : others) other.join();
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
    std::cout << elapsed.count() << ' ' << std::accumulate(hits.begin(), hits.end(), u64{0}) << std::endl;
  }
}

template <class Key, class Layout, class Hash = boost::hash<Key>> void serve_variant(char **argv) {
  const u64 members = std::stoull(argv[3]);
  const double rate = std::stod(argv[4]);
  if (std::string(argv[1]).find("-prefetch") == std::string::npos) serve<Key, Layout, Hash>(members, rate);
  else serve<Key, Layout, prefetching<Key, Hash>>(members, rate);
}

template <class Layout> void serve_type(char **argv) {
  const std::string form = argv[2];
  if (form == "integer") serve_variant<u64, Layout>(argv);
  else if (form == "uint32") serve_variant<u32, Layout>(argv);
  else if (form == "ipv4") serve_variant<ipv4, Layout, address_hash>(argv);
  else if (form == "ipv6") serve_variant<ipv6, Layout, address_hash>(argv);
  else serve_variant<std::string_view, Layout>(argv);
}

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  if (std::stoi(argv[1]) == 32) serve_type<boost::bloom::fast_multiblock32<8>>(argv);
  else serve_type<boost::bloom::fast_multiblock64<8>>(argv);
}
