// The tests whose names start with Bad must fail under warpsan, and no others.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

void fill_four_words(int threads);

TEST_CASE("GoodFirst") { fill_four_words(4); }
TEST_CASE("BadOverrun") { fill_four_words(5); }
TEST_CASE("GoodAfterIt") { fill_four_words(4); }

TEST_CASE("BadByItself")
{
    fill_four_words(5);
    REQUIRE(false);
}

TEST_CASE("GoodAfterAnException") { fill_four_words(4); }

struct Fixture {
    int threads = 5;
};
TEST_CASE_METHOD(Fixture, "BadWithFixture") { fill_four_words(threads); }

TEST_CASE("BadInOneSection")
{
    SECTION("overruns") { fill_four_words(5); }
    SECTION("fits") { fill_four_words(4); }
}
