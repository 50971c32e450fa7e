import java.io.FileReader;
import weka.attributeSelection.BestFirst;
import weka.attributeSelection.WrapperSubsetEval;
import weka.classifiers.Classifier;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Utils;

/** Arguments: "predict" or "search", an ARFF file (fold, features, class), and classifiers with their options. */
public class WekaRunner {
    public static void main(String[] arguments) throws Exception {
        Instances table = new Instances(new FileReader(arguments[1]));
        double[] folds = table.attributeToDoubleArray(0);
        table.deleteAttributeAt(0);
        table.setClassIndex(table.numAttributes() - 1);
        for (int n = 2; n < arguments.length; n++) {
            String[] options = Utils.splitOptions(arguments[n]);
            String name = options[0];
            options[0] = "";
            Classifier classifier = Classifier.forName(name, options);
            System.out.println(arguments[0].equals("search") ? search(classifier, table) : predict(classifier, table, folds));
        }
    }

    /** Each row's class probabilities, from a classifier trained on the other folds. */
    static String predict(Classifier template, Instances table, double[] folds) throws Exception {
        double[][] probabilities = new double[folds.length][];
        for (int fold = 0; fold <= folds[Utils.maxIndex(folds)]; fold++) {
            Instances training = new Instances(table, 0);
            for (int row = 0; row < folds.length; row++) if (folds[row] != fold) training.add(table.instance(row));
            Classifier trained = Classifier.makeCopy(template);
            trained.buildClassifier(training);
            for (int row = 0; row < folds.length; row++) {
                if (folds[row] != fold) continue;
                // IBk widens its ranges with each row that it is shown, so each row gets a copy of its own.
                Classifier fresh = trained instanceof weka.classifiers.lazy.IBk ? Classifier.makeCopy(trained) : trained;
                probabilities[row] = fresh.distributionForInstance((Instance) table.instance(row).copy());
            }
        }
        return java.util.Arrays.deepToString(probabilities);
    }

    /** The seconds that one search with the default settings takes, and the features that it selects. */
    static String search(Classifier classifier, Instances table) throws Exception {
        long start = System.nanoTime();
        WrapperSubsetEval wrapper = new WrapperSubsetEval();
        wrapper.setClassifier(classifier);
        wrapper.buildEvaluator(table);
        int[] selected = new BestFirst().search(wrapper, table);
        return "[" + (System.nanoTime() - start) / 1e9 + ", " + java.util.Arrays.toString(selected) + "]";
    }
}
