package nd4jrs.words;

import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Made-up text. Each sentence mixes the words of one topic with a few that all topics share. */
final class Corpus {
    static final int TOPICS = 10;
    private static final int SENTENCE_WORDS = 20;
    private static final int COMMON_WORDS = 5;

    final int wordsPerTopic;
    /** Sentence i is on topic {@code i % TOPICS}. */
    final List<String> sentences;
    private final Random random = new Random(1);

    Corpus(int words) {
        wordsPerTopic = Math.max(8, words / 2000);
        sentences = IntStream.range(0, words / SENTENCE_WORDS).mapToObj(i -> sentence(i % TOPICS))
                .collect(Collectors.toList());
    }

    static String word(int topic, int rank) {
        return "t" + topic + "w" + rank;
    }

    static String label(int topic) {
        return "topic" + topic;
    }

    int words() {
        return sentences.size() * SENTENCE_WORDS;
    }

    /** A new sentence. Words of low rank are the more frequent. */
    String sentence(int topic) {
        return Stream.generate(() -> random.nextInt(5) == 0 ? "common" + random.nextInt(COMMON_WORDS)
                        : word(topic, (int) (wordsPerTopic * Math.pow(random.nextDouble(), 2))))
                .limit(SENTENCE_WORDS).collect(Collectors.joining(" "));
    }
}
