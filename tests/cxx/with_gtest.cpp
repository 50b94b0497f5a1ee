// The tests whose names start with Bad must fail under warpsan, and no others.
#include <gtest/gtest.h>

void fill_four_words(int threads);

TEST(Fill, GoodFirst) { fill_four_words(4); }
TEST(Fill, BadOverrun) { fill_four_words(5); }
TEST(Fill, GoodAfterIt) { fill_four_words(4); }
TEST(Fill, BadAtTheSameLine) { fill_four_words(6); }
TEST(Fill, GoodDeath) { EXPECT_EXIT(_exit(3), testing::ExitedWithCode(3), ""); }

struct Teardown : testing::Test {
    void TearDown() override { fill_four_words(5); }
};
TEST_F(Teardown, Bad) {}

struct SuiteSetUp : testing::Test {
    static void SetUpTestSuite() { fill_four_words(5); }
};
TEST_F(SuiteSetUp, Good) {}

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
