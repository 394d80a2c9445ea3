<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-versions</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-versions-beta7</artifactId>
  <packaging>pom</packaging>
  <description>1.0.0-beta7, with the deeplearning4j-cuda that its users have</description>

  <properties>
    <nd4j.version>1.0.0-beta7</nd4j.version>
    <cuda.version>10.2</cuda.version>
    <bindings.version>10.2-7.6-1.5.3</bindings.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-cuda-${cuda.version}</artifactId>
      <version>${nd4j.version}</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
