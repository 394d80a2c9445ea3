<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>nd4j-cuda-rs</artifactId>
  <description>Runs ND4J and Deeplearning4j on NVIDIA GPUs with only a driver installed</description>

  <dependencies>
    <!-- Both artifacts are wanted for their classes alone. The exclusions drop their stock natives. -->
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-cuda-11.6</artifactId>
      <version>${nd4j.version}</version>
      <exclusions>
        <exclusion>
          <groupId>org.nd4j</groupId>
          <artifactId>nd4j-cuda-11.6</artifactId>
        </exclusion>
        <exclusion>
          <groupId>org.bytedeco</groupId>
          <artifactId>cuda</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>cuda</artifactId>
      <version>11.6-8.3-1.5.7</version>
    </dependency>
    <!-- For the layer helpers, which only DL4J loads. -->
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-nn</artifactId>
      <version>${nd4j.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- -Dnatives=FOLDER packs libraries that the scripts have laid out into the platform's classifier jar. -->
    <profile>
      <id>natives</id>
      <activation>
        <property>
          <name>natives</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-jar-plugin</artifactId>
            <executions>
              <execution>
                <id>natives</id>
                <goals>
                  <goal>jar</goal>
                </goals>
                <!--
                  Never give this jar a constant outputTimestamp. JavaCPP refreshes an extracted library only when
                  its size or timestamp differs, so a new build of the same size would run the old code.
                -->
                <configuration>
                  <classifier>${native.platform}</classifier>
                  <classesDirectory>${natives}</classesDirectory>
                  <forceCreation>true</forceCreation>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
