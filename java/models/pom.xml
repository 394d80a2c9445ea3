<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-models</artifactId>
  <description>Checks of DL4J's zoo, and of imported Keras and ONNX models</description>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs-examples</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-zoo</artifactId>
      <version>${nd4j.version}</version>
    </dependency>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-modelimport</artifactId>
      <version>${nd4j.version}</version>
    </dependency>
    <!-- The exclusions bring hundreds of megabytes, mostly natives, that importing does not reach. -->
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>samediff-import-onnx</artifactId>
      <version>${nd4j.version}</version>
      <exclusions>
        <exclusion><groupId>org.bytedeco</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.nd4j</groupId><artifactId>nd4j-tensorflow</artifactId></exclusion>
        <exclusion><groupId>org.nd4j</groupId><artifactId>nd4j-onnxruntime</artifactId></exclusion>
        <exclusion><groupId>org.eclipse.jgit</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
