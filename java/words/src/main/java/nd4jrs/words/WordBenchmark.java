package nd4jrs.words;

import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.deeplearning4j.models.embeddings.learning.ElementsLearningAlgorithm;
import org.deeplearning4j.models.embeddings.learning.SequenceLearningAlgorithm;
import org.deeplearning4j.models.embeddings.learning.impl.elements.CBOW;
import org.deeplearning4j.models.embeddings.learning.impl.elements.SkipGram;
import org.deeplearning4j.models.embeddings.learning.impl.sequence.DBOW;
import org.deeplearning4j.models.embeddings.learning.impl.sequence.DM;
import org.deeplearning4j.models.paragraphvectors.ParagraphVectors;
import org.deeplearning4j.models.word2vec.VocabWord;
import org.deeplearning4j.models.word2vec.Word2Vec;
import org.deeplearning4j.text.documentiterator.LabelledDocument;
import org.deeplearning4j.text.documentiterator.SimpleLabelAwareIterator;
import org.deeplearning4j.text.sentenceiterator.CollectionSentenceIterator;
import org.deeplearning4j.text.tokenization.tokenizerfactory.DefaultTokenizerFactory;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Trains Word2Vec and ParagraphVectors on a made-up corpus, and prints the words per second and how often a vector
 * lies nearest to its own topic. It fails if any model has not learned. The one argument is the number of words.
 */
public final class WordBenchmark {
    private static final int VECTOR_LENGTH = 100;
    private static final int NEGATIVE_SAMPLES = 5;
    private static final int INFERENCE_PASSES = 20;
    private static final int PROBES = 3 * Corpus.TOPICS;
    /** Five times chance. PV-DM, whose contexts give the topic away, has little reason to learn its labels. */
    private static final double LEAST_ACCURACY = 0.5;

    private final Corpus corpus;
    private final Corpus warmUp;

    private WordBenchmark(int words) {
        corpus = new Corpus(words);
        warmUp = new Corpus(words / 10);
    }

    /** Runs on whichever backend is on the classpath. */
    public static void main(String[] args) {
        WordBenchmark benchmark = new WordBenchmark(args.length > 0 ? Integer.parseInt(args[0]) : 1_000_000);
        System.out.printf("%s, %,d words%n", Nd4j.getBackend().getClass().getSimpleName(), benchmark.corpus.words());
        List<Boolean> learned = List.of(
                benchmark.words("skip-gram, tree", new SkipGram<>(), false),
                benchmark.words("skip-gram, samples", new SkipGram<>(), true),
                benchmark.words("CBOW, tree", new CBOW<>(), false),
                benchmark.documents("paragraphs, DBOW", new DBOW<>()),
                benchmark.documents("paragraphs, DM", new DM<>()));
        System.exit(learned.contains(false) ? 1 : 0);
    }

    // DL4J's workers share one unguarded batch, so only a single worker trains on every example.
    private boolean words(String title, ElementsLearningAlgorithm<VocabWord> algorithm, boolean samples) {
        return measure(title, this::wordAccuracy, text -> new Word2Vec.Builder()
                .iterate(new CollectionSentenceIterator(text.sentences))
                .tokenizerFactory(new DefaultTokenizerFactory()).elementsLearningAlgorithm(algorithm)
                .useHierarchicSoftmax(!samples).negativeSample(samples ? NEGATIVE_SAMPLES : 0)
                .layerSize(VECTOR_LENGTH).minWordFrequency(1).seed(1).workers(1).build());
    }

    private boolean documents(String title, SequenceLearningAlgorithm<VocabWord> algorithm) {
        return measure(title, this::inferenceAccuracy, text -> new ParagraphVectors.Builder()
                .iterate(new SimpleLabelAwareIterator(labelled(text)))
                .tokenizerFactory(new DefaultTokenizerFactory()).sequenceLearningAlgorithm(algorithm)
                .trainWordVectors(false).layerSize(VECTOR_LENGTH).minWordFrequency(1).seed(1).workers(1).build());
    }

    private <M extends Word2Vec> boolean measure(String title, ToDoubleFunction<M> judge, Function<Corpus, M> build) {
        build.apply(warmUp).fit();
        M model = build.apply(corpus);
        long start = System.nanoTime();
        model.fit();
        // Reading a vector waits for the GPU.
        model.getWordVector(Corpus.word(0, 0));
        double speed = corpus.words() * 1e9 / (System.nanoTime() - start);
        double accuracy = judge.applyAsDouble(model);
        System.out.printf("%-20s %,10.0f words/s   accuracy %.2f%n", title, speed, accuracy);
        return accuracy >= LEAST_ACCURACY;
    }

    private static List<LabelledDocument> labelled(Corpus text) {
        return IntStream.range(0, text.sentences.size()).mapToObj(i -> {
            LabelledDocument document = new LabelledDocument();
            document.setContent(text.sentences.get(i));
            document.addLabel(Corpus.label(i % Corpus.TOPICS));
            return document;
        }).collect(Collectors.toList());
    }

    /** Compares other words with the most frequent word of each topic. */
    private double wordAccuracy(Word2Vec model) {
        return accuracy(probe -> model.getWordVector(Corpus.word(probe % Corpus.TOPICS, 1 + probe / Corpus.TOPICS)),
                topic -> model.getWordVector(Corpus.word(topic, 0)));
    }

    /** Compares the inferred vectors of new sentences with the labels. */
    private double inferenceAccuracy(ParagraphVectors model) {
        IntFunction<double[]> inferred = probe ->
                model.inferVector(corpus.sentence(probe % Corpus.TOPICS), 0.1, 0.01, INFERENCE_PASSES).toDoubleVector();
        return accuracy(inferred, topic -> model.getWordVector(Corpus.label(topic)));
    }

    /** The share of probes whose nearest topic is their own, which for probe i is {@code i % TOPICS}. */
    private static double accuracy(IntFunction<double[]> probes, IntFunction<double[]> topics) {
        double[][] centres = IntStream.range(0, Corpus.TOPICS).mapToObj(topics).toArray(double[][]::new);
        IntPredicate isRight = probe -> {
            double[] vector = probes.apply(probe);
            Comparator<Integer> nearness = Comparator.comparingDouble(topic -> cosine(vector, centres[topic]));
            return IntStream.range(0, Corpus.TOPICS).boxed().max(nearness).orElseThrow() == probe % Corpus.TOPICS;
        };
        return IntStream.range(0, PROBES).filter(isRight).count() / (double) PROBES;
    }

    private static double cosine(double[] one, double[] other) {
        return dot(one, other) / Math.sqrt(dot(one, one) * dot(other, other));
    }

    private static double dot(double[] one, double[] other) {
        return IntStream.range(0, one.length).mapToDouble(i -> one[i] * other[i]).sum();
    }
}
